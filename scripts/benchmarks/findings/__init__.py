"""The paper's findings, reproduced with the `laptop` recipe on human 9x9 games."""
