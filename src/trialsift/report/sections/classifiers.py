"""The layout of the table of standard classifiers."""

from trialsift.report.wording import Entry

INPUTS = {
    "all": "All variables",
    "lasso": "Top 20 by lasso",
    "anova": "Top 20 by ANOVA",
    "shap": "Top 20 by SHAP",
    "personas": "Personas' variables",
    "called": "Called patients only",
}


def by_classifier(table: Entry) -> dict[str, list[Entry]]:
    cells = {(row["classifier"], row["inputs"]): row for row in table["rows"]}
    return {name: [cells[name, kind] for kind in INPUTS] for name, _ in cells}


def cell(row: Entry) -> str:
    return "too few" if row["auc"] is None else f"{row['auc']:.2f} ({row['accuracy']:.0%})"
