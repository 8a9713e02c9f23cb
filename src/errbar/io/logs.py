"""The logs of Inspect, and the sample files of lm-evaluation-harness."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from errbar.caching import cached_property
from errbar.data.source import Locate
from errbar.errors import InputError, counted, listing, quote
from errbar.io.json_files import Document, load_json
from errbar.io.nested import Path as Keys
from errbar.io.part import Part
from errbar.io.paths import HARNESS_NAME, INSPECT_HEADERS, File, reading
from errbar.notes import Note

_TRANSCRIPT = ("messages", "events", "events_data", "timelines", "attachments", "store")
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}
_ANSWERS = {"yes": 1, "true": 1, "no": 0, "false": 0}
_HARNESS_KEY = re.compile(r"doc(_id)?|target|arguments|(filtered_)?resps|filter|metrics|\w+_hash")


class InspectLog(Document):
    """One row for each sample and epoch, with a column for each of the `scorers`."""

    def __init__(self, log: Mapping[str, Any], name: str) -> None:
        try:
            run, samples = log["eval"], log.get("samples") or []
            self.model, self.task = str(run["model"]), str(run["task"])
            scores = [x.get("scores") or {} for x in samples]
            declared = [x["name"] for x in run.get("scorers") or []]
            self.scorers = list(dict.fromkeys(key for x in scores for key in x)) or declared
            rows = [self._row(*pair) for pair in zip(samples, scores, strict=True)]
            notes = list(_remarks(log, name))
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(
                f"{name} is not laid out as an Inspect log is ({type(error).__name__}: {error}); "
                "copy it again"
            ) from None
        if not rows:
            raise InputError(f"{name} holds no samples; run Inspect again, and let it log them")
        super().__init__(rows, name, notes)
        # Other fields come and go, and would keep two logs from being parts of one table.
        shown = dict.fromkeys(["id", "epoch", "model", "task", *self.scorers])
        self._others, self.columns = [x for x in self.columns if x not in shown], list(shown)

    @cached_property
    def nested(self) -> Mapping[str, Keys]:
        """A sample's other fields, and the names within them."""
        return {name: (name,) for name in self._others} | self._dotted()

    def _locator(self, start: int, stop: int) -> Locate:
        ids, epochs = (self._values[name][start:stop] for name in ("id", "epoch"))
        return lambda row: f"sample {quote(ids[row])}, epoch {epochs[row]}, of {self.name}"

    def _row(self, sample: Mapping[str, Any], scores: Mapping[str, Any]) -> dict[str, Any]:
        own = {"id": sample["id"], "epoch": sample["epoch"], "model": self.model, "task": self.task}
        values = {x: _number(scores[x]["value"]) if scores.get(x) else None for x in self.scorers}
        return _without_transcript(sample) | values | own


def _without_transcript(sample: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in sample.items() if key not in _TRANSCRIPT}


def _number(value: Any) -> Any:
    """A score as Inspect counts it, except that text which it would count as 0 stays text."""
    if isinstance(value, dict):
        return {key: _number(inner) for key, inner in value.items()}
    if isinstance(value, str):
        return _GRADES.get(value, _ANSWERS.get(value.lower(), value))
    return int(value) if isinstance(value, bool) else value


def _remarks(log: Mapping[str, Any], name: str) -> Iterator[Note]:
    if (status := log.get("status", "started")) != "success":
        message = (
            f"the run in {name} did not finish (its status is {quote(status)}), and its "
            f"{counted(len(log.get('samples') or []), 'sample')} may be the easier ones; retry it"
        )
        yield Note("unfinished_run", "warning", message)
    config = log["eval"].get("config") or {}
    reducers = config.get("epochs_reducer") or ["mean"]
    if (config.get("epochs") or 1) > 1 and "mean" not in reducers:
        message = f"Inspect reduced the epochs of {name} by {listing(reducers)}; here each is a row"
        yield Note("epochs_reducer", "info", message)


def open_archived_log(file: File) -> InspectLog:
    """A .eval file. Its summaries shorten the metadata, so the samples themselves are read."""
    # Newer logs are compressed with Zstandard, which `zipfile` reads only from Python 3.14.
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile
    # Each decoder has errors of its own, with no common base.
    with reading(file.name, Exception), zipfile.ZipFile(file.path) as archive:

        def member(name: str) -> Any:
            return load_json(archive.read(name).decode(), f"{name} in {file.name}", 1)

        # A sample that was run again is written again, and its name then finds the last copy.
        names = dict.fromkeys(archive.namelist())
        samples = [
            _without_transcript(member(name))
            for name in names
            if name.startswith("samples/") and name.endswith(".json")
        ]
        samples.sort(key=lambda x: (x["epoch"], str(x["id"]).zfill(20)))
        log = member(next(name for name in INSPECT_HEADERS if name in names)) | {"samples": samples}
    return InspectLog(log, file.name)


def is_harness(part: Part) -> bool:
    """Whether a part is a sample file of lm-evaluation-harness."""
    return part.is_json and {"doc_id", "filtered_resps"} <= set(part.columns)


def id_column(part: Part) -> str | None:
    """The column that names the items of a log. None if the part is no log."""
    return "id" if isinstance(part, InspectLog) else "doc_id" if is_harness(part) else None


def score_columns(log: Part) -> Sequence[str]:
    """Inspect names its scorers, and the harness adds a key for each metric to its own."""
    if isinstance(log, InspectLog):
        return log.scorers
    return [name for name in log.columns if not _HARNESS_KEY.fullmatch(name)]


def harness_columns(path: str) -> dict[str, str]:
    """The harness gives the task only in a file's name, and the model in its folder's."""
    found = HARNESS_NAME.match(Path(path).name)
    model = Path(path).absolute().parent.name.replace("__", "/")
    return {"task": found[1], "model": model} if found else {}
