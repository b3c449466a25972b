"""Ties an exported kernel's manifest to its source, so that a board need not build it again."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from clweave.hls.ir.nodes import Kernel
from clweave.hls.ir.text import format_kernel
from clweave.hls.limits import local_capacity, max_group_size
from clweave.hls.manifest import Manifest
from clweave.hls.options import BuildOptions
from clweave.hls.records import DAMAGE
from clweave.sim.cache import digest
from clweave.sim.errors import DeviceError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Record:
    """`source` tells front ends' results apart. `features` are the options that add behaviour."""

    source: str
    features: tuple[str, ...]
    manifest: Manifest

    @classmethod
    def create(cls, kernel: Kernel, options: BuildOptions, manifest: Manifest) -> Record:
        return cls(source_id(kernel), features(options), manifest)

    def to_json(self) -> str:
        fields = {
            "format_version": FORMAT_VERSION,
            "source": self.source,
            "features": self.features,
            "manifest": json.loads(self.manifest.to_json()),
        }
        return json.dumps(fields, indent=2) + "\n"

    @classmethod
    def read(cls, path: Path) -> Record:
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields["format_version"]) != FORMAT_VERSION:
                raise ValueError(f"its format version is {version}, not {FORMAT_VERSION}")
            manifest = Manifest.from_json(json.dumps(fields["manifest"]))
            return cls(str(fields["source"]), tuple(map(str, fields["features"])), manifest)
        except (OSError, *DAMAGE) as error:
            raise DeviceError(f"cannot read {path} ({error}); export the kernel again") from None


def record_name(kernel: str) -> str:
    return f"{kernel}.pynq.json"


def source_id(kernel: Kernel) -> str:
    """It does not depend on the file's name, its comments or the options that shape hardware."""
    limits = max_group_size(kernel), [local_capacity(each) for each in kernel.arguments]
    return digest([format_kernel(kernel), str(limits)])


def features(options: BuildOptions) -> tuple[str, ...]:
    flags = {
        "--may-alias": options.may_alias,
        "--checked": options.checked,
        "--profile": options.profile,
    }
    return tuple(flag for flag, given in flags.items() if given)
