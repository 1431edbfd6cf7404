import pytest
from support import run_ser


@pytest.fixture
def predict(dry_model):
    def predict(*arguments, **options):
        model = ("--model", dry_model)
        return run_ser("predict", *model, "--format", "csv", *arguments, **options)

    return predict
