"""Reading a results folder: what is shown, from where, and when."""

import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.folders import MadeUp
from pipeline.core.environment import Metric
from pipeline.core.errors import InputError
from pipeline.results import shell
from pipeline.results.api import Results
from pipeline.results.reader.database import Database
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.statistics.plan import RESERVED_COLUMNS
from pipeline.results.store.folder import Folder
from pipeline.results.store.schemas import COLUMNS, KEYS
from pipeline.results.store.tables import StoredTables

CELLS = [{"condition": c, "model": "open/model 1"} for c in ("control", "it's")]
AWKWARD = "seed=9/it's [a]*? $$ résumé"
DOUBLED = "SELECT run_id, kind AS metric, 2 * payload::DOUBLE AS value FROM events"
VIEWS = """-- The last event; by run.
create view last_event as select run_id, max(seq) as early from events group by all;
CREATE VIEW early AS SELECT * FROM last_event JOIN runs USING (run_id) WHERE seed = 0 -- the first
"""


def study(out):
    made = MadeUp(out, CELLS, 4, [Metric(name="score")])
    made.fill(0, score=[1, 2, 3])
    made.fill(1, score=[2, 4])
    made.add(1, 2, score=9)
    made.folder.write("env/views.sql", VIEWS)
    return made


def half_write_last_run(made):
    """As a sweep leaves it that is killed before the run's row in `runs`."""
    (file,) = StoredTables(made.folder).files_with("runs", [made.spec(1, 2).run_id])
    made.folder.delete(file.name)


def difference(results):
    return results.sql("SELECT n, diff FROM contrasts").rows()


def test_every_view_of_a_folder_without_runs_is_documented_and_reserved(tmp_path):
    MadeUp(tmp_path, CELLS, 4)
    results = Results(tmp_path)
    tables = results.tables()
    assert set(tables["table"]) >= {*COLUMNS, "estimates", "contrasts", "claims", "interactions"}
    assert "" not in {*tables["meaning"], *tables["about"]}
    stored = {field.name for fields in (KEYS, *COLUMNS.values()) for field in fields}
    # Folders from before these columns may have factors of their names. `exclusions` has no column for a factor.
    newer = {"message", "seat", "is_treated", "treated", "effect", "threshold"}
    assert set(tables.filter(tables["table"] != "exclusions")["column"]) <= RESERVED_COLUMNS | stored | newer
    assert [name for name in tables["table"].unique() if len(results.sql(f"FROM {name}"))] == ["cells"]


def test_a_moved_folder_opens_under_any_name_and_is_not_written_to(tmp_path):
    study(tmp_path / "first")
    moved = tmp_path / AWKWARD
    shutil.copytree(tmp_path / "first", moved)
    before = sorted(moved.rglob("*"))
    with Results(moved) as results:
        assert difference(results) == [(3, 3)]
        assert results.sql("SELECT DISTINCT seed, model FROM events ORDER BY 1").rows() == [
            (seed, "open/model 1") for seed in range(3)
        ]
        assert len(results.sql("FROM early")) == 2
    assert sorted(moved.rglob("*")) == before


def test_open_results_follow_a_sweep_and_show_only_committed_runs(tmp_path):
    made = study(tmp_path)
    results = Results(tmp_path)
    counts = (
        "SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM events), (SELECT count(*) FROM metrics)"
    )
    assert results.sql(counts).row(0) == (6, 6, 6)
    half_write_last_run(made)
    assert results.sql(counts).row(0) == (5, 5, 5)
    assert difference(results) == [(2, 1.5)]
    made.add(1, 2, score=3)
    made.add(0, 3, score=0)
    made.add(1, 3, score=5)
    assert difference(results) == [(4, 2)]
    MadeUp(tmp_path, [*CELLS, CELLS[0] | {"condition": "third"}], 4)
    assert len(difference(results)) == 3


@pytest.mark.parametrize("remote", [False, True])
def test_a_damaged_part_stops_only_the_queries_that_need_it(tmp_path, remote):
    made = study(tmp_path)
    made.folder.write(made.folder.list("events")[-1], "damaged")
    results = Results(tmp_path)
    if remote:
        results.folder.local = None
    assert difference(results) == [(3, 3)]
    with pytest.raises(InputError, match=r"(?i)parquet"):
        results.sql("FROM events")


def test_a_changed_metrics_query_is_applied_to_complete_runs(tmp_path):
    made = study(tmp_path)
    made.add(0, 3, "failed", score=7)
    results = Database([Reader(made.folder, DOUBLED)])
    assert results.sql("SELECT condition, value FROM metrics WHERE seed >= 2").rows() == [
        ("control", 6),
        ("it's", 18),
    ]
    assert difference(results) == [(3, 6)]
    made.folder.write("env/metrics.sql", DOUBLED)
    assert difference(results) == [(3, 3)]


def test_judged_metrics_and_further_tables_appear(tmp_path):
    made = study(tmp_path)
    results = Results(tmp_path)
    assert len(difference(results)) == 1
    made.judge(Metric(name="kind", kind="binary"), {(0, 0): 0, (1, 0): 1})
    made.folder.write("figures/score.svg", "<svg/>")
    (tmp_path / "labels").mkdir()
    pq.write_table(pa.table({"rater": ["r"]}), tmp_path / "labels" / "a.parquet")
    assert results.sql("SELECT method, note LIKE '%Model-labelled%' FROM contrasts").row(1) == ("Tango", True)
    assert results.sql("FROM labels").rows() == [("r",)]
    shown = set(results.sql("SHOW TABLES")["name"])
    assert shown >= {"labels", "early"}
    assert "figures" not in shown


def test_a_broken_environment_view_leaves_the_rest_usable(tmp_path):
    study(tmp_path).folder.write("env/views.sql", "COPY (SELECT 1) TO 'x.csv'")
    with pytest.warns(UserWarning, match="views.sql is left out"):
        assert difference(Results(tmp_path)) == [(3, 3)]


def test_several_folders_are_analysed_apart(tmp_path):
    study(tmp_path / "a")
    other = MadeUp(tmp_path / "b", [{"env.bits": 8}, {"env.bits": 16}], 1)
    other.add(0, 0, score=1)
    other.add(1, 0, score=11)
    results = Results(tmp_path / "a", tmp_path / "b")
    rows = results.sql("SELECT parse_filename(source), factor, n, diff FROM contrasts").rows()
    assert rows == [("a", "condition", 3, 3), ("b", "bits", 1, 10)]
    assert results.sql("SELECT count(*), count(bits), t_p(0, 1) FROM runs").row(0) == (8, 2, 1)
    assert len(results.sql("FROM early")) == 2
    study(tmp_path / "c")
    with pytest.warns(UserWarning, match="share 8 run IDs"):
        Results(tmp_path / "a", tmp_path / "c")
    with pytest.raises(InputError, match="named twice"):
        Results(tmp_path / "a", tmp_path / "b" / ".." / "a")


def test_threads_can_share_one_results(tmp_path):
    study(tmp_path)
    with Results(tmp_path) as results, ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda seed: len(results.sql("FROM events WHERE seed < ?", [seed])), range(4))
        assert list(counts) == [0, 2, 4, 6]


@pytest.mark.parametrize("state", ["empty", "written"])
def test_analysis_sql_gives_plain_duckdb_the_same_views(tmp_path, state):
    made = MadeUp(tmp_path / "first", CELLS, 4)
    made.folder.write("env/views.sql", VIEWS)
    shell.write(made.folder)
    if state != "empty":
        half_write_last_run(study(tmp_path / "first"))
    moved = tmp_path / AWKWARD
    shutil.move(tmp_path / "first", moved)
    with duckdb.connect() as plain, Results(moved) as results:
        plain.execute("SET VARIABLE folder = ?", [str(moved)])
        plain.execute((moved / shell.FILE).read_text(encoding="utf-8"))
        assert plain.sql("SELECT count(*) FROM events").fetchall() == [(0 if state == "empty" else 5,)]
        for query in (
            "FROM runs",
            "FROM events ORDER BY ALL",
            "FROM scores",
            "FROM contrasts",
            "FROM early ORDER BY ALL",
        ):
            assert plain.sql(query).pl().equals(results.sql(query))


@pytest.mark.skipif(not shutil.which("duckdb"), reason="needs the duckdb shell (pip install duckdb-cli)")
def test_the_stock_shell_loads_analysis_sql_without_a_warning(tmp_path):
    shell.write(study(tmp_path).folder)
    command = ["duckdb", "-init", shell.FILE, "-csv", "-noheader", "-c", "SELECT n, diff FROM contrasts"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "3,3.0\n"
    assert "WARNING" not in done.stderr


def test_stock_duckdb_reads_the_partitions_of_a_model_with_a_slash(tmp_path):
    study(tmp_path)
    with duckdb.connect() as plain:
        query = f"SELECT model, sum(value) FROM '{tmp_path}/metrics/**/*.parquet' GROUP BY model"
        assert plain.sql(query).fetchall() == [("open/model 1", 21)]


def test_the_cookbooks_queries_give_rows(tmp_path):
    from pipeline.testing import run_in_process

    page = (Path(__file__).parents[2] / "docs" / "tables.md").read_text(encoding="utf-8")
    queries = re.findall(r"```sql\n(.*?)```", page.partition("## Cookbook")[2], re.DOTALL)
    overrides = ["study=lab", "condition=control,aware", "reps=2", "env.agents=2", "env.experiments=2"]
    with run_in_process([*overrides, f"out={tmp_path}/out"]) as results:
        assert len(queries) >= 8
        assert [query for query in queries if results.sql(query).is_empty()] == []
    assert Folder(tmp_path / "out").read(shell.FILE)
