"""`errbar fit` and `errbar predict`."""

import sys
from dataclasses import field
from typing import Annotated, Any

from cyclopts import Parameter

from errbar.cli.flags import File, OutputFlags, flag_set, options_in, under
from errbar.cli.output import check_outputs, emit, print_notes, wants_plots
from errbar.errors import InputError
from errbar.fit.options import FitOptions, Holdout, Objective, Reading, Selection
from errbar.options import OPTIONS, FileOptions, ReportOptions, completed
from errbar.progress import progress_bar


@flag_set(*FileOptions.__annotations__, group=OPTIONS["separator"].section)
class ReadingFlags(Reading):
    """How to read the rows."""

    def options(self) -> dict[str, Any]:
        """The options that other commands share, which know nothing of imputing."""
        return options_in(self) | ({"missing": "error"} if self.impute else {})


_MEASURING = ("weight", "id", "positive", "weight_kind", "by", "cut", "cluster", "average_over")


@flag_set(*_MEASURING, "metrics", "worst", *ReportOptions.__annotations__)
class FitFlags(FitOptions):
    """The flags of `errbar fit`."""

    columns: Annotated[Selection, under("Training columns")] = field(default_factory=Selection)
    fitting: Annotated[Objective, under("Model")] = field(default_factory=Objective)
    holdout: Annotated[Holdout, under("Held-out rows")] = field(default_factory=Holdout)
    reading: ReadingFlags = field(default_factory=ReadingFlags)
    writing: OutputFlags = field(default_factory=OutputFlags)
    predictions: str | None = None
    """Write the held-out predictions to a .csv, .tsv or .parquet file."""
    save: str | None = None
    """Write the model, fitted to all the training rows, for "errbar predict"."""


def fit(*files: File, flags: FitFlags | None = None) -> int:
    """Fit a linear model, and measure it on rows that it has not seen.

    Args:
        files: A table or a LIBSVM file, or its parts; - is standard input.
    """
    from errbar.fit.model_file import save_model
    from errbar.fit.output import check_table_name, write_predictions
    from errbar.fit.workflow import fit_files

    flags = flags or FitFlags()
    if not files:
        raise InputError("give a table or a LIBSVM file to fit to; see --help")
    flags.holdout.check()
    check_outputs(flags.writing, [flags.predictions, flags.save], [*files, flags.holdout.test])
    if flags.predictions:
        check_table_name(flags.predictions)
    options = options_in(flags) | flags.reading.options() | options_in(flags.columns)
    options |= {"task": flags.fitting.task, "pictures": wants_plots(flags.writing)}
    with progress_bar("fitting") as progress:
        model, held_out, report = fit_files(files, flags, options, progress)
    if flags.save:
        save_model(model, flags.save)
    if flags.predictions:
        write_predictions(flags.predictions, held_out.data, held_out.predictions, held_out.fold)
    return emit(report, flags.writing)


def predict(
    model: str,
    /,
    *files: File,
    output: Annotated[str | None, Parameter(name=("--output", "-o"))] = None,
    keep: Annotated[list[str] | None, Parameter(name=("--keep", "--id"))] = None,
    reading: ReadingFlags | None = None,
) -> int:
    """Apply a saved model, and write its predictions as CSV.

    Args:
        model: A file from "errbar fit --save".
        files: A table or a LIBSVM file with the model's features, or its parts.
        output: Write to a .csv, .tsv or .parquet file, not to standard output.
        keep: Columns to copy beside the predictions. The truth is copied if it is there.
    """
    from errbar.fit.model_file import load_model
    from errbar.fit.output import check_table_name, predictions_table, write_predictions
    from errbar.fit.workflow import predict_files

    if not files:
        raise InputError("give a model and then a file to apply it to; see --help")
    check_outputs(OutputFlags(), [output], [model, *files])
    if output:
        check_table_name(output)
    reading = reading or ReadingFlags()
    data, predictions, notes = predict_files(
        load_model(model), files, keep or (), completed(reading.options()), reading
    )
    print_notes(notes)
    if output:
        write_predictions(output, data, predictions)
    else:
        sys.stdout.write(predictions_table(data, predictions, inert=True).write_csv())
    return 0
