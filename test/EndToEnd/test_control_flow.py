"""Loops and branches of the dialect, against the same computations in NumPy."""

import threading

import numpy as np
import pytest

from Harness import sections, tools
from Harness.session import CallError, Session, binary_map, compile_text

RECURRENCE = f"""
!h = tensor<1x20xf32>
!w = tensor<20x20xf32>
!all = tensor<?x20xf32, #inlay.dims<n[0 to 9]>>
!stack = tensor<?x1x20xf32, #inlay.dims<n[0 to 9]>>
func.func @f(%first: !h, %x: !all) -> (!h, !h, !stack) {{
  %w = inlay.weight "w" from "WEIGHTS" : !w
  %r:3 = inlay.loop <i[0 to 8]> to <n[0 to 9]> carry (%first, %first : !h, !h)
      capture (%x, %w : !all, !w) -> !h, !h, !stack {{
  ^bb0(%older: !h, %old: !h, %rows: !all, %matrix: !w):
    %row = inlay.slice %rows from <i[0 to 8], 0> by [1, 1] : !all -> !h
    %product = inlay.matmul %older, %matrix : !h, !w -> !h
    %new = {binary_map("addf", "%product", "%row", "!h")}
    inlay.end %old, %new, %new : !h, !h, !h
  }}
  return %r#0, %r#1, %r#2 : !h, !h, !stack
}}"""


@pytest.mark.parametrize("strategy", ["tuned", "loops"])
def test_a_loop_of_any_length_has_updatable_weights(tmp_path, strategy):
    rng = np.random.default_rng(0)
    base, other = rng.normal(0, 0.2, (2, 20, 20)).astype(np.float32)
    base.tofile(tmp_path / "weights")
    np.savez(tmp_path / "other.npz", w=other)
    text = RECURRENCE.replace("WEIGHTS", str(tmp_path / "weights"))
    binary = compile_text(tmp_path, text, "--updatable", "w", "--strategy", strategy)
    session = Session(binary)
    path = sections.make(binary, tmp_path / "other.npz")
    section = session.create("SectionOpenPath", session.context, bytes(path), None)
    for weights, pinned in ((base, None), (other, section)):
        for count in (0, 1, 2, 5, 9):
            first, rows = rng.normal(size=(1, 20)), rng.normal(size=(count, 20))
            values = [first, first]
            for row in rows:
                values.append(values[-2] @ weights + row)
            wanted = [*values[-2:], np.reshape(values[2:], (count, 1, 20))]
            for got, right in zip(session.run(first, rows, section=pinned), wanted, strict=True):
                np.testing.assert_allclose(got, right, atol=2e-5)


NESTED = f"""
!n = tensor<i32>
!c = tensor<i1>
func.func @f(%start: !n, %go: !c) -> (!n, tensor<12xi32>) {{
  %r:2 = inlay.loop <i[0 to 11]> to <12> while (%go : !c) carry (%start : !n)
      -> !n, tensor<12xi32> {{
  ^bb0(%x: !n):
    %odd = inlay.map (%x : !n) -> !c {{
    ^bb0(%a: i32):
      %bit = arith.trunci %a : i32 to i1
      inlay.yield %bit : i1
    }}
    %next = inlay.if (%odd : !c) capture (%x : !n) -> !n {{
    ^bb0(%y: !n):
      %one = inlay.constant dense<1> : !n
      %sum = inlay.loop <j[0 to 2]> to <3> carry (%one : !n) capture (%y : !n) -> !n {{
      ^bb0(%s: !n, %z: !n):
        %t = {binary_map("addi", "%s", "%z", "!n", "i32")}
        inlay.end %t : !n
      }}
      inlay.end %sum : !n
    }} else {{
    ^bb0(%y: !n):
      %one = inlay.constant dense<1> : !n
      %half = {binary_map("shrsi", "%y", "%one", "!n", "i32")}
      inlay.end %half : !n
    }}
    %more = inlay.map (%next : !n) -> !c {{
    ^bb0(%a: i32):
      %one = arith.constant 1 : i32
      %differs = arith.cmpi ne, %a, %one : i32
      inlay.yield %differs : i1
    }}
    %marked = inlay.map (%next : !n) -> !n {{
    ^bb0(%a: i32):
      %index = inlay.dim <1000 * i[0 to 11]>
      %mark = arith.index_cast %index : index to i32
      %b = arith.addi %a, %mark : i32
      inlay.yield %b : i32
    }}
    inlay.end %next, %marked : !n, !n while (%more : !c)
  }}
  return %r#0, %r#1 : !n, tensor<12xi32>
}}"""


def test_nested_bodies_end_by_count_or_condition(tmp_path):
    session = Session(compile_text(tmp_path, NESTED))
    for start, go in ((2, True), (3, True), (6, True), (7, True), (5, False)):
        value, more, rows = start, go, [0] * 12
        for index in range(12):
            if more:
                value = 3 * value + 1 if value % 2 else value // 2
                rows[index], more = value + 1000 * index, value != 1
        assert [output.tolist() for output in session.run(start, go)] == [value, rows]


def test_a_signal_stops_a_loop_with_no_steps(tmp_path):
    text = """
    !t = tensor<0xf32>
    func.func @f(%x: !t) -> !t {
      %r:2 = inlay.loop <i[0 to 9223372036854775806]> to <9223372036854775807>
          carry (%x, %x : !t, !t) -> !t, !t {
      ^bb0(%a: !t, %b: !t):
        inlay.end %b, %a : !t, !t
      }
      return %r#0 : !t
    }"""
    binary = compile_text(tmp_path, text)
    assert sections.inspect(binary)["code"][0]["entries"][0]["steps"] == 0
    session = Session(binary)
    with pytest.raises(CallError, match="took more than"):
        session.run([], signal=session.timeout(20_000))
    signal, ended = session.create("SignalCreate", None), threading.Event()

    def trigger():
        while not ended.wait(0.01):
            session.call("SignalTrigger", signal)

    threading.Thread(target=trigger, daemon=True).start()
    with pytest.raises(CallError, match="abort"):
        session.run([], signal=signal)
    ended.set()


def test_steps_in_a_body_keep_their_names(tmp_path):
    text = """
    !n = tensor<i32>
    !table = tensor<4xi32>
    func.func @f(%start: !n, %table: !table) -> !n {
      %r = inlay.loop <i[0 to 2]> to <3> carry (%start : !n) capture (%table : !table) -> !n {
      ^bb0(%at: !n, %links: !table):
        %next = inlay.gather %links[%at] axis 0 : !table, !n -> !n loc("follow"("Gather"))
        inlay.end %next : !n
      }
      return %r : !n
    }"""
    binary = compile_text(tmp_path, text)
    session = Session(binary)
    assert session.run(0, [2, 3, 1, 0])[0] == 3
    with pytest.raises(CallError, match=r"node 'follow' \(Gather\)"):
        session.run(0, [2, 3, 7, 0])
    feeds = {"input0": np.int32(0), "input1": np.int32([2, 3, 1, 0])}
    inputs = tools.save_inputs(feeds, tmp_path)
    result = tools.call("run", binary, *inputs, "--profile")
    assert "follow" in result.stdout + result.stderr
