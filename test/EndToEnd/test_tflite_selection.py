"""TFLite's operators that select by their data."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from Harness import tools
from Harness.tensors import differences
from Harness.tflite import BOOL, FLOAT, INT32, Form, Model, check, evaluate

INT64 = Form(np.int64)


@pytest.fixture
def m():
    return Model().subgraph()


def test_where_and_unique(m, tmp_path):
    points = m.emit("WHERE", m.input(5, 7, form=BOOL), to=INT64)
    m.emit("GATHER_ND", m.input(5, 7, 3), points)
    m.emit("WHERE", m.input(40, form=INT32, within=(0, 3)), to=INT64)
    values = m.input(90, form=INT32, within=(-9, 9))
    m.emit_all("UNIQUE", [values], [INT32, INT32], "Unique", idxOutType=2)
    check(m, tmp_path)


def test_non_max_suppression(m, tmp_path):
    boxes, scores = m.input(60, 4, within=(0, 1)), m.input(60, within=(0, 1))
    overlap, least, zero = (m.constant(value, FLOAT) for value in (0.3, 0.6, 0))
    for most in (4, 50):
        inputs = [boxes, scores, most, overlap, least]
        m.emit_all("NON_MAX_SUPPRESSION_V4", inputs, [INT32, INT32])
        m.emit_all("NON_MAX_SUPPRESSION_V5", [*inputs, zero], [INT32, FLOAT, INT32])
    check(m, tmp_path)


def detect(m, form=FLOAT, **changes):
    inputs = [m.input(1, 200, 4, form=form), m.input(1, 200, 6, within=(0, 1))]
    inputs.append(m.weight(200, 4, within=(0.2, 0.8)))
    m.emit_all("TFLite_Detection_PostProcess", inputs, [FLOAT] * 4)
    options = {"max_detections": 12, "max_classes_per_detection": 1, "num_classes": 5}
    options |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    options |= {"nms_score_threshold": 0.5, "nms_iou_threshold": 0.4, **changes}
    m.table.operators[-1].customOptions = list(flexbuffers.Dumps(options))


@pytest.mark.parametrize(
    "options",
    [
        {"form": Form(np.uint8, 0.03, 119), "max_classes_per_detection": 2},
        {"nms_score_threshold": 0.995},
        {"use_regular_nms": True, "detections_per_class": 3},
        {"use_regular_nms": True, "nms_score_threshold": 0.995},
    ],
    ids=["best_class", "few", "per_class", "few_per_class"],
)
def test_detection(m, options, tmp_path):
    detect(m, **options)
    if "form" in options:
        # LiteRT takes the anchors in the form of the boxes.
        m.table.operators[-1].inputs[2] = m.weight(200, 4, form=Form(np.uint8, 0.004)).index
    model = m.model.save(tmp_path / "model.tflite")
    actual = tools.run(tools.compile_model(model, tmp_path / "m", "--verify-each"), m.feeds)
    wanted = evaluate(model, m.feeds)
    # LiteRT does not always write what follows the detections.
    count = int(wanted[3][0]) * options.get("max_classes_per_detection", 1)
    assert count > 0
    for output in wanted[:3]:
        output[:, count:] = 0
    assert not differences(actual, wanted, 2e-5)


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"num_classes": 9}, "9 classes, but 6 scores"), ({"y_scale": "a"}, "'y_scale' is missing")],
)
def test_detection_with_wrong_options(m, options, reason, tmp_path):
    detect(m, **options)
    model = m.model.save(tmp_path / "model.tflite")
    assert reason in tools.call("compile", model, "-o", tmp_path / "m", status=1).stderr
