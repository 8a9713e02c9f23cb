"""What people write today: pandas and scikit-learn, and no intervals. Usage: JOB FILE."""

import json
import sys

import numpy as np
import pandas as pd
from sklearn import metrics


def default_classification(rows: pd.DataFrame) -> list[float]:
    """The numbers of errbar's default report."""
    decided = rows.p >= 0.5
    metrics.precision_recall_fscore_support(rows.y, decided)
    of_labels = metrics.accuracy_score, metrics.balanced_accuracy_score
    of_probabilities = metrics.log_loss, metrics.brier_score_loss, metrics.roc_auc_score
    return [f(rows.y, decided) for f in of_labels] + [f(rows.y, rows.p) for f in of_probabilities]


def default_regression(rows: pd.DataFrame) -> list[float]:
    """The numbers of errbar's default report."""
    functions = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    ape = ((rows.estimate - rows.value) / rows.value).abs()
    quantiles = np.quantile(ape, [0.5, 0.9], method="averaged_inverted_cdf")
    return [*(f(rows.value, rows.estimate) for f in functions), *quantiles, (ape < 0.1).mean()]


def sliced(rows: pd.DataFrame) -> list[float]:
    """Accuracy, F1, log-loss and AUC, overall and by region."""
    values = []
    for part in (rows, *(part for _, part in rows.groupby("region"))):
        values += [f(part.y, part.p >= 0.5) for f in (metrics.accuracy_score, metrics.f1_score)]
        values += [f(part.y, part.p) for f in (metrics.log_loss, metrics.roc_auc_score)]
    return values


JOBS = {
    "classification": (default_classification, ["y", "p"]),
    "regression": (default_regression, ["value", "estimate"]),
    "sliced": (sliced, ["y", "p", "region"]),
}

if __name__ == "__main__":
    (job, columns), path = JOBS[sys.argv[1]], sys.argv[2]
    table = (
        pd.read_csv(path, usecols=columns)
        if path.endswith(".csv")
        else pd.read_parquet(path, columns=columns)
    )
    print(json.dumps(list(map(float, job(table)))))
