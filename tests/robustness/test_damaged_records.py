"""A damaged binary, manifest, profile, build record or array is read, or refused with a reason."""

import hashlib
import io
import json
import random
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import clweave.host as cl
from clweave.boards.build_record import BuildRecord
from clweave.cli.errors import Failure
from clweave.cli.values import read_values
from clweave.hls.frontend import translate
from clweave.hls.joint import Joint, join_networks
from clweave.hls.manifest import Manifest, ManifestError
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize
from clweave.hls.profile import Count, Profile, ProfileError
from clweave.host.binaries import MAGIC, Binary
from tests.robustness.mutation import damage_bytes, damage_json, seeds, trying

SOURCE = """channel int c;
kernel void first(global int *p, local int *t, int n) {
    #pragma unroll 1
    for (int i = 0; i < n; i++) write_channel_intel(c, p[i]);
}
kernel void second(global int *p) { printf("%d %s", read_channel_intel(c), "s"); }"""


@pytest.fixture(scope="module")
def records():
    options = BuildOptions.parse("--checked --profile")
    kernels = translate(SOURCE, "k.cl", options).kernels.values()
    networks = [synthesize(kernel, options) for kernel in kernels]
    first, second = (network.manifest for network in networks)
    counts = tuple(Count(site, 5, 1, 2, None) for site in first.sites[:3])
    figures = 25.0, 31.5, 900, None, 800, 2, 0, 1, [{"seed": 1}]
    return {
        "manifest": first,
        "manifest with printf": second,
        "design": join_networks(networks),
        "profile": Profile("first", first.build_id, "--profile", 100, 1, 90, 32, 4, 2, counts),
        "build": BuildRecord("icebreaker", "p", "", {"k": "01"}, "k.bin", None, *figures),
    }


ERRORS = {Manifest: ManifestError, Joint: ManifestError, Profile: ProfileError}


def damaged_text(rng, text):
    if rng.random() < 0.3:
        return damage_bytes(rng, text.encode())
    return json.dumps(damage_json(rng, json.loads(text))).encode()


@seeds(1, 10)
@pytest.mark.parametrize("name", ["manifest", "manifest with printf", "design", "profile", "build"])
def test_damaged_json(records, name, seed):
    rng, kind, text = random.Random(seed), type(records[name]), records[name].to_json()
    assert kind.from_json(text) == records[name]
    refused = 0
    for _ in range(60 if seed == 0 else 200):
        with trying(damaged := damaged_text(rng, text)):
            try:
                record = kind.from_json(damaged)
            except ERRORS.get(kind, ValueError):
                refused += 1
            else:
                assert str(record)
                assert kind.from_json(record.to_json()) == record
    assert refused > 20


def damaged_binary(rng, binary):
    """Most get a checksum that fits, as a fault in another tool would give them."""
    version, stream = binary[len(MAGIC) + 32 :][:4], binary[len(MAGIC) + 36 :]
    if (choice := rng.random()) < 0.1:
        return damage_bytes(rng, binary) or b"?"
    if choice < 0.2:
        body = damage_bytes(rng, version + stream)
    else:
        lines = zlib.decompress(stream).split(b"\n")
        at = rng.choice((0, 1, 1, 1))
        lines[at] = damaged_text(rng, lines[at].decode())
        body = version + zlib.compress(b"\n".join(lines))
    return MAGIC + hashlib.sha256(body).digest() + body


@seeds(1, 10)
@pytest.mark.filterwarnings("ignore::clweave.host.CompilerWarning")
def test_damaged_binary(seed):
    rng, context = random.Random(seed), cl.Context([cl.Device("emu")])
    (binary,) = cl.Program(context, SOURCE).build().binaries
    assert Binary.from_bytes(binary).to_bytes() == binary
    outcomes = Counter()
    for _ in range(60 if seed == 0 else 200):
        with trying(damaged := damaged_binary(rng, binary)):
            try:
                cl.Program(context, context.devices, [damaged]).build()
            except cl.Error as error:
                outcomes[error.code] += 1
    assert outcomes[cl.status_code.INVALID_BINARY] > 20


@seeds(1, 10)
@pytest.mark.filterwarnings("ignore")
def test_damaged_array(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, kernel = random.Random(seed), translate("kernel void k(global int *p) {}").kernels["k"]
    saved = []
    for array in np.ones((2, 3), ">i4", order="F"), np.ones(2, [("a", "i4"), ("b", "i4", 2)]):
        np.save(stream := io.BytesIO(), array)
        saved.append(stream.getvalue())
    refused = 0
    for _ in range(200):
        Path("p.npy").write_bytes(damaged := damage_bytes(rng, rng.choice(saved)))
        with trying(damaged):
            try:
                (array,) = read_values(kernel, {"p": "p.npy"}, BuildOptions())
            except Failure:
                refused += 1
            else:
                assert array.flags.c_contiguous and array.nbytes % 4 == 0
    assert 100 < refused < 200
