"""What a joined cluster needs that can be checked with no Ray: addresses, the user's code, and a shared cluster."""

import asyncio
import io
import socket
import sys
import zipfile
from contextlib import contextmanager
from importlib import import_module
from types import SimpleNamespace

import pytest

from pipeline import study
from pipeline.core.errors import InputError
from pipeline.runtime.cluster import addresses, bundle, pool
from pipeline.runtime.cluster.backend import InProcess
from pipeline.runtime.cluster.placement import needs_of, options_for, room_in
from pipeline.runtime.operations import ClusterSettings
from pipeline.testing.provider import FakeProvider
from tests.sweeps import TOY, paid


@pytest.mark.parametrize("address", ["local", "head", "head:port", "head:70000", "http://head:8265", ":6379"])
def test_an_address_of_the_wrong_form_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        addresses.check(address)


@pytest.mark.parametrize("scheme", ["", "ray://"])
def test_an_address_at_which_nothing_listens_is_refused(scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"No Ray cluster answers at .*refused"):
            addresses.check(f"{scheme}127.0.0.1:{closed.getsockname()[1]}")


def test_the_scarcest_resource_decides_how_many_actors_fit():
    needs = needs_of(ClusterSettings(placement="isolated", actor_resources={"GPU": 0.25, "licence": 1}))
    assert room_in({"CPU": 1, "GPU": 2, "licence": 9}, needs) == 5
    assert room_in({"CPU": 8, "GPU": 1, "licence": 9}, needs) == 4
    assert room_in({"CPU": 8, "licence": 9}, needs) == 0
    assert options_for(needs) == {"num_cpus": 0.2, "num_gpus": 0.25, "resources": {"licence": 1}}


@pytest.mark.parametrize("settings", [{"actor_cpus": 1.5}, {"actor_resources": {"CPU": 1}}])
def test_resources_that_ray_would_not_take_are_refused(settings):
    with pytest.raises(InputError, match="CPU"):
        needs_of(ClusterSettings(**settings))


@pytest.fixture
def packed(tmp_path, monkeypatch):
    def pack(module, files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        import_module(module)
        return set(zipfile.ZipFile(io.BytesIO(bundle.pack([f"{module}:Game"]))).namelist())

    yield pack
    for name in [name for name in sys.modules if name.startswith("mine")]:
        del sys.modules[name]


def test_a_package_travels_with_its_data_and_the_neighbours_that_it_imports(packed):
    sent = {
        "mine/__init__.py": "",
        "mine/game.py": "import mine_helpers",
        "mine/a/b.csv": "",
        "mine_helpers.py": "",
    }
    assert packed("mine.game", sent | {"notes.txt": "", "mine_unused.py": ""}) == set(sent)


def test_keys_results_and_virtual_environments_stay_behind(packed, tmp_path):
    private = [
        ".env",
        ".env.local",
        "prod.env",
        ".git/config",
        "py/pyvenv.cfg",
        "py/lib/a.py",
        "journal.sqlite-wal",
    ]
    results = ["out/manifest.json", "out/columns.json", "out/runs/a.parquet"]
    (tmp_path / "keys.txt").symlink_to(".env")
    (tmp_path / "loop").symlink_to(".")
    sent = {"mine.py", "prompts/base.txt", "data/manifest.json"}
    assert packed("mine", dict.fromkeys([*sent, *private, *results], "")) == sent


def test_too_much_code_is_refused_naming_the_largest_file(packed, tmp_path):
    with (tmp_path / "weights.bin").open("wb") as file:
        file.truncate(51 * 2**20)
    with pytest.raises(InputError, match=r"50 MB .*weights\.bin"):
        packed("mine", {"mine.py": ""})


def test_our_own_environments_are_not_sent():
    assert bundle.pack(["pipeline.envs.lab:Lab"]) is None


class Crowded(InProcess):
    """Has room for eight, but starts only the first `free` actors: others hold the rest of the CPUs."""

    patience_s = 0.05

    def __init__(self, setup, free):
        super().__init__(setup, 8)
        self.free = free

    def launch(self):
        self.free -= 1
        if self.free >= 0:
            return super().launch()
        return SimpleNamespace(deliver=SimpleNamespace(remote=lambda _: asyncio.Future()))


class Relieved(Crowded):
    """A free node joins once the sweep has found that it has nothing."""

    def ask_for(self, wanted, available):
        if not available and not self.epoch:
            self.free, self.epoch = 8, 1


@pytest.mark.parametrize(("kind", "free"), [(Crowded, 1), (Relieved, 0)])
def test_actors_that_never_start_do_not_hold_back_the_runs(kind, free, tmp_path, monkeypatch):
    @contextmanager
    def launcher(cluster, setup, actors_per_run):
        yield kind(setup, free)

    monkeypatch.setattr(pool, "CAPACITY_EVERY_S", 0)
    with FakeProvider(delay=0.7) as provider:
        overrides = ["study=tally", *paid(provider), "reps=4", "cluster.max_runs=8", f"out={tmp_path}"]
        assert study.run(overrides, TOY, launcher).exit_status == 0
    assert provider.peak_in_flight > 8  # One actor's even share would be one run, of two agents.
