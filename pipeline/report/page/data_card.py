"""An export's README.md, which is a data card in the form that the Hugging Face Hub reads."""

import re

import yaml

from pipeline.report.exhibit import ExhibitSource
from pipeline.report.wording.methods import commands, methods_of
from pipeline.results.api import Results

CARD = "README.md"


def data_card(results: Results, licence: str | None) -> str:
    manifest = results.manifest
    stored = {name: about for name, about in results.database.tables().items() if results.folder.list(name)}
    front = {
        "pretty_name": manifest.study,
        **({"license": licence.lower()} if licence else {}),
        "tags": ["matchrep", "multi-agent", "synthetic"],
        "configs": [
            {
                "config_name": table,
                "data_files": f"{table}/**/*.parquet",
                **({"default": True} if table == "runs" else {}),
            }
            for table in stored
        ],
    }
    trust = " --trust" * (not manifest.cells[0].cell.is_shipped)
    replaying = [
        f"    matchrep replay FOLDER{trust}\n",
        "`replay` executes every run again on its stored replies, and compares the events."
        + " `--trust` runs the code in `env/source.zip` with your rights, so read that first." * bool(trust),
    ]
    return "\n".join(
        [
            f"---\n{yaml.safe_dump(front, sort_keys=False, allow_unicode=True)}---\n",
            f"# {_text(manifest.study)}\n",
            *([f"{_text(manifest.description)}\n"] if manifest.description else []),
            "This is a study made with matchrep. `report.html` has its results, with their intervals.\n",
            f"## Methods\n\n{_text(methods_of(ExhibitSource(results)))}\n",
            "It was made by these commands, with the versions in `packages.txt`:\n",
            *(f"    {' '.join(command.splitlines())}" for command in commands(manifest, "OUT")),
            "\n## Tables\n\n| Table | Rows |\n|---|---|",
            *(f"| `{table}` | {_text(about)} |" for table, about in stored.items()),
            "\n## Checking it\n\nNone of these needs a key. With matchrep installed, in the folder above this one:\n",
            '    matchrep sql FOLDER "FROM contrasts"\n    matchrep view FOLDER',
            *([] if manifest.imported else replaying),
            "",
        ]
    )


def _text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|!&~$])", r"\\\1", " ".join(text.split()))
