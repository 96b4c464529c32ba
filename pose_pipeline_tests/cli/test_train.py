"""What `train` refuses before it starts. Each method's own tests train with it."""

import pytest

from pose_pipeline.cli.train import train
from pose_pipeline.core.errors import UserError


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "notes.txt"}, "is not a model, so it is not replaced"),
        ({"out": "."}, "is a folder"),
        ({"out": "net.onnx"}, "name it net.model"),
        ({"negatives": "."}, "--negatives has no effect with --method learned"),
        ({"method": "parts", "effort": 2}, "--effort has no effect"),
        ({"method": "parts", "negatives": "."}, "folder of images"),
        ({}, "found no labels here"),
    ],
)
def test_mistakes_are_named_and_harm_nothing(tmp_path, options, message):
    (tmp_path / "notes.txt").write_text("precious")
    given = {"out": "a.model"} | options
    with pytest.raises(UserError, match=message):
        train(
            tmp_path,
            **{key: tmp_path / value if key in ("out", "negatives") else value for key, value in given.items()},
        )
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.txt", "precious")]
