"""inlay.compile, sections from what a training script has, and state."""

import inspect
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import inlay
from Harness import decoder, tools
from Harness.small_models import W, X, linear, save


@pytest.fixture
def session():
    inlay.compile(save("m.onnx", linear()), "m.inlay", dims={"rows": (1, 4)}, updatable=["w"])
    return inlay.InferenceSession("m.inlay")


def test_compile_has_a_keyword_for_each_flag():
    text = tools.execute(Path(sys.executable).with_name("inlay-compile"), "--help").stdout
    flags = set(re.findall(r"(?m)^ {1,10}(?:-\w,)? *--([\w-]+)", text)) - {"help", "version"}
    renamed = {"dim": "dims", "shape": "shapes", "no-winograd": "winograd"}
    keywords = {renamed.get(flag, flag.replace("-", "_")) for flag in flags}
    assert keywords == set(inspect.signature(inlay.compile).parameters) - {"model"}


def test_compile_reports_and_refuses():
    model = save("-m.onnx", linear()).name
    with pytest.raises(inlay.ModelError, match="--dim rows=1:8"):
        inlay.compile(model, "m.inlay")
    with pytest.raises(inlay.InvalidArgument, match="--weights"):
        inlay.compile(model, "m.inlay", weights="f7")
    assert not Path("m.inlay").exists()
    with pytest.warns(UserWarning, match="no effect"):
        report = inlay.compile(
            model, "m.inlay", shapes={"x": [(1, 4), 8]}, dims={"*": 2}, updatable="w"
        )
    assert "matches 1 weight" in report


def test_one_call_and_later_calls(session):
    assert "w" in inlay.make_section("m.inlay", {"w": 2 * W}, "double.section")
    double = session.open_section("double.section")
    assert_array_equal(session.run(None, {"x": X}, section=double)[0], 2 * X @ W)
    assert_array_equal(session.run(None, {"x": X})[0], X @ W)
    for source, factor in [(double, 2), (inlay.get_binary_section("m.inlay"), 1), (double, 2)]:
        session.apply_section(source)
        assert_array_equal(session.run(None, {"x": X})[0], factor * X @ W)
    session.return_to_base()
    assert_array_equal(session.run(None, {"x": X})[0], X @ W)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16, torch.float64])
def test_a_module_or_its_state_dict(dtype):
    def make():
        return torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU(), torch.nn.Linear(8, 3))

    torch.onnx.export(make().eval(), (torch.tensor(X),), "m.onnx", input_names=["x"])
    inlay.compile("m.onnx", "m.inlay", updatable="*")
    tuned, session = make().to(dtype), inlay.InferenceSession("m.inlay")
    sections = [
        inlay.get_binary_section("m.inlay", source, portable=portable)
        for source, portable in [(tuned, False), (dict(tuned.named_parameters()), True)]
    ]
    expected = tuned.float()(torch.tensor(X)).detach()
    for section in map(session.open_section, sections):
        assert_allclose(session.run(None, {"x": X}, section=section)[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("source", "kind", "message"),
    [
        ({"w": W.T}, inlay.SectionError, "'w'"),
        ({"w": W * np.nan}, inlay.SectionError, "NaN"),
        ({"v": W + 1}, inlay.SectionError, "'v'"),
        ({}, inlay.SectionError, "."),
        ({"w": "text"}, inlay.InvalidArgument, "'w' must be an array"),
        ("absent.npz", inlay.SectionError, "absent.npz"),
        (3, inlay.InvalidArgument, "not int"),
    ],
)
def test_refused_sources(session, source, kind, message):
    with pytest.raises(kind, match=message):
        inlay.make_section("m.inlay", source, "bad.section")
    assert not Path("bad.section").exists()


def test_refused_sections(session):
    good = inlay.get_binary_section("m.inlay", {"w": 2 * W})
    with pytest.raises(inlay.SectionError, match=r"cut\.section"):
        session.apply_section(save("cut.section", good[:-9]))
    for section in (inlay.InferenceSession("m.inlay").open_section(good), "m.section"):
        with pytest.raises(inlay.InvalidArgument, match="this session's"):
            session.run(None, {"x": X}, section=section)
    with pytest.raises(inlay.InvalidArgument, match="need a context binary"):
        inlay.InferenceSession("m.onnx").open_section(good)
    assert_array_equal(session.run(None, {"x": X})[0], X @ W)


def test_state():
    model = decoder.export(Path("net.onnx"), decoder.parameters(0))
    dims = {"seq": (1, 8), "past": (0, 31), "total": "past+seq"}
    inlay.compile(model, "net.inlay", dims=dims, state={"past_key_values.*": "present.*"})
    session = inlay.InferenceSession("net.inlay")

    def check_next(each, text):
        assert each.get_state_length() == len(text) - 1
        logits = each.run(None, decoder.step(text[-1:], len(text) - 1))[0]
        assert_allclose(logits[0, -1], decoder.logits(model, text)[0, -1], atol=1e-4)

    session.run(None, decoder.step([1, 2, 3], 0))
    saved = session.read_state()
    for other in (session.copy(), pickle.loads(pickle.dumps(session)), session):
        check_next(other, [1, 2, 3, 4])
    session.truncate_state(2)
    *_, last = saved
    with pytest.raises(inlay.InvalidArgument, match=last):
        session.write_state(saved | {last: saved[last][:, :1]})
    check_next(session, [1, 2, 9])
    session.write_state(saved)
    check_next(session, [1, 2, 3, 5])
    session.reset_state()
    check_next(session, [7])
