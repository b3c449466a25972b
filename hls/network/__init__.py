"""The token network: scheduled clusters and what joins them, as plain data.

`model` has the data, `build` the order of work, and `check` the rules that the result must keep.

| job | modules |
|---|---|
| regions and loops | `layout`, `steps`, `cuts`, `regions`, `back_edges`, `delays`, `queues` |
| a cluster's stages | `schedule`, from the delays in `costs` and `units` |
| sharing at an II above 1 | `pacing`, `packs`, `binding`, `modulo`, `routes`, `shared_ports` |
| global memory | `memory`, `ports`, `streams`, `interlocks`; `lean` for a design without caches |
| on-chip memory | `copies`, `ram`, `banks` |
| pipes and diagnosis | `pipes`, `idling`, `instruments` |
| why a loop has its II | `intervals`, `recurrences` |
| area | `estimate`, `parts`, `inventory`, `fabric` |
"""
