"""Prints what PyOpenCL's first platform gives for each script and mistake."""

import json
import warnings

import pyopencl

from tests.host.scripts import MISTAKES, SCRIPTS, refusal, start

warnings.simplefilter("ignore")
runtime = start(pyopencl, pyopencl.get_platforms()[0].get_devices()[0])
results = {run.__name__: repr(run(runtime)) for run in SCRIPTS}
print(json.dumps(results | {mistake: refusal(mistake, runtime) for mistake in MISTAKES}))
