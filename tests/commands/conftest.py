import pytest
from support import run_ser


@pytest.fixture
def predict(finished_run):
    def predict(*arguments, **options):
        model = ("--model", finished_run / "model.ser")
        return run_ser("predict", *model, "--format", "csv", *arguments, **options)

    return predict
