"""A script that executes runs again in a fresh interpreter. It imports only the core, and so starts quickly."""

import asyncio
import importlib.util
import pickle
import sys
from operator import attrgetter
from pathlib import Path

from pipeline.core.environment import EnvironmentType
from pipeline.core.rerun import rerun


def _load(module_name: str, file: str, name: str) -> EnvironmentType:
    try:
        module = importlib.import_module(module_name)
    except ImportError:
        # A test runner may have imported the file under a name that no path leads to.
        spec = importlib.util.spec_from_file_location(module_name, file)
        assert spec and spec.loader
        module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    environment: EnvironmentType = attrgetter(name)(module)
    return environment


if __name__ == "__main__":
    source, runs = pickle.loads(Path(sys.argv[1]).read_bytes())
    environment = _load(*source)
    records = [asyncio.run(rerun(spec, effects, environment, any_request=True)) for spec, effects in runs]
    Path(sys.argv[2]).write_bytes(pickle.dumps(records))
