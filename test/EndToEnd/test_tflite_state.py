"""TFLite's recurrent layers, control flow and variables against LiteRT, over several runs."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from Harness import tools
from Harness.session import Session
from Harness.tflite import BOOL, FLOAT, INT32, Form, Model

RELU, TANH = 1, 4
STEPS, BATCH, FEATURES, CELLS = 4, 2, 5, 18
BYTES = Form(np.int8, 0.02, -7)
HYBRID = Form(np.int8, 0.003)


@pytest.fixture
def m():
    return Model().subgraph()


def check_runs(m, folder, tolerance=2e-5, runs=None):
    """Three runs, a reset, and one more. `tolerance` is absolute: for integers, in steps."""
    model = m.model.save(folder / "model.tflite")
    session = Session(tools.compile_model(model, folder / "model.inlay", "--verify-each"))
    runs = runs or [
        [m.random.permutation(x.ravel()).reshape(x.shape) for x in m.feeds.values()]
        for _ in range(3)
    ]
    for stretch in (runs, runs[-1:]):
        oracle = Interpreter(str(model), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        oracle.allocate_tensors()
        for inputs in stretch:
            for entry, value in zip(oracle.get_input_details(), inputs, strict=True):
                oracle.set_tensor(entry["index"], np.asarray(value, entry["dtype"]))
            oracle.invoke()
            for entry, got in zip(oracle.get_output_details(), session.run(*inputs), strict=True):
                wanted = oracle.get_tensor(entry["index"]).astype(float)
                assert abs(wanted).max() > 10 * tolerance
                np.testing.assert_allclose(got.astype(float), wanted, 0, tolerance, strict=True)
        session.reset()


def variable(m, *shape, form=FLOAT):
    tensor = m.tensor(form, shape, "state")
    m.table.tensors[-1].isVariable = True
    return tensor


def weight(m, *shape, form=FLOAT):
    return m.weight(*shape, form=form, within=(-0.4, 0.4) if form is FLOAT else None)


def lstm_weights(m, form=FLOAT, *, coupled=False, peepholes=False, outputs=None):
    """Inputs 1 to 17 of an LSTM."""
    gates = [not coupled, True, True, True]
    return [
        *(weight(m, CELLS, FEATURES, form=form) if has else None for has in gates),
        *(weight(m, CELLS, outputs or CELLS, form=form) if has else None for has in gates),
        *(weight(m, CELLS, form=form) if has and peepholes else None for has in gates[:3]),
        *(weight(m, CELLS) if has else None for has in gates),
        *((weight(m, outputs, CELLS, form=form), weight(m, outputs)) if outputs else (None, None)),
    ]


@pytest.mark.parametrize("form", [FLOAT, HYBRID], ids=["float", "hybrid"])
def test_lstm(m, form, tmp_path):
    sequence = {"kind": "UnidirectionalSequenceLSTM", "fusedActivationFunction": TANH}
    m.emit(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        m.input(BATCH, STEPS, FEATURES),
        *lstm_weights(m, form),
        *(variable(m, BATCH, CELLS) for _ in range(2)),
        **sequence,
    )
    m.emit(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        m.input(STEPS, BATCH, FEATURES),
        *lstm_weights(m, form, coupled=True, peepholes=True, outputs=7),
        *(variable(m, BATCH, 7), variable(m, BATCH, CELLS)),
        **sequence | {"timeMajor": True, "cellClip": 0.4, "projClip": 0.5},
    )
    m.emit(
        "LSTM",
        m.input(BATCH, FEATURES),
        *lstm_weights(m, form, peepholes=True),
        *(variable(m, BATCH, CELLS) for _ in range(2)),
        *(m.weight(CELLS, within=(0.5, 1)) for _ in range(4)),
        kind="LSTM",
        fusedActivationFunction=TANH,
    )
    # LiteRT's hybrid kernels round the input and the state to bytes, and Inlay does not.
    check_runs(m, tmp_path, 2e-5 if form is FLOAT else 0.02)


def test_integer_lstm(m, tmp_path):
    hidden = Form(np.int8, 1 / 140, 11)
    bias = Form(np.int32, BYTES.scale * HYBRID.scale)
    m.emit(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        m.input(BATCH, STEPS, FEATURES, form=BYTES),
        *lstm_weights(m, HYBRID)[:11],
        *(m.weight(CELLS, form=bias, within=(-9000, 9000)) for _ in range(4)),
        *(None, None, variable(m, BATCH, CELLS, form=hidden)),
        variable(m, BATCH, CELLS, form=Form(np.int16, 2**-11)),
        to=hidden,
        kind="UnidirectionalSequenceLSTM",
        fusedActivationFunction=TANH,
    )
    m.table.operators[-1].intermediates = [m.tensor(hidden).index for _ in range(5)]
    check_runs(m, tmp_path, 2)


def test_bidirectional_lstm(m, tmp_path):
    for merged, time_major, auxiliary in ((True, True, True), (False, False, False)):
        m.emit_all(
            "BIDIRECTIONAL_SEQUENCE_LSTM",
            [
                m.input(3, 3, FEATURES),
                *lstm_weights(m, peepholes=True),
                *lstm_weights(m, peepholes=True),
                *(variable(m, 3, CELLS) for _ in range(4)),
                m.input(3, 3, FEATURES),
                *(weight(m, CELLS, FEATURES) if auxiliary else None for _ in range(8)),
            ],
            [FLOAT] * (1 if merged else 2),
            kind="BidirectionalSequenceLSTM",
            fusedActivationFunction=TANH,
            mergeOutputs=merged,
            timeMajor=time_major,
        )
    check_runs(m, tmp_path)


def test_rnn_and_svdf(m, tmp_path):
    def rnn():
        shapes = [(CELLS, FEATURES), (CELLS, CELLS), (CELLS,)]
        return [*(weight(m, *shape) for shape in shapes), variable(m, BATCH, CELLS)]

    step, sequence = m.input(BATCH, FEATURES), m.input(BATCH, STEPS, FEATURES)
    tanh = {"fusedActivationFunction": TANH}
    m.emit("RNN", step, *rnn(), kind="RNN", fusedActivationFunction=RELU)
    m.emit("UNIDIRECTIONAL_SEQUENCE_RNN", sequence, *rnn(), kind="SequenceRNN", **tanh)
    m.emit(
        "BIDIRECTIONAL_SEQUENCE_RNN",
        *(
            sequence,
            *rnn(),
            *rnn(),
            sequence,
            weight(m, CELLS, FEATURES),
            weight(m, CELLS, FEATURES),
        ),
        kind="BidirectionalSequenceRNN",
        mergeOutputs=True,
        **tanh,
    )
    weights = weight(m, 8, FEATURES), weight(m, 8, 3), weight(m, 4)
    m.emit("SVDF", step, *weights, variable(m, BATCH, 24), kind="SVDF", rank=2, **tanh)
    check_runs(m, tmp_path)


def test_integer_svdf(m, tmp_path):
    state, times = Form(np.int16, 2e-4), Form(np.int16, 1e-4)
    m.emit(
        "SVDF",
        *(m.input(BATCH, FEATURES, form=BYTES), weight(m, 8, FEATURES, form=HYBRID)),
        m.weight(8, 3, form=times, within=(-5000, 5000)),
        m.weight(4, form=Form(np.int32, 2e-8), within=(-(10**7), 10**7)),
        variable(m, BATCH, 24, form=state),
        kind="SVDF",
        rank=2,
        fusedActivationFunction=RELU,
    )
    check_runs(m, tmp_path, 1)


def handle(g):
    tensor = g.emit_all("VAR_HANDLE", [], [FLOAT], "VarHandle", container="", sharedName="total")[0]
    g.table.tensors[-1].type = 13  # RESOURCE
    g.table.outputs.remove(tensor.index)
    return tensor


def read(g, resource):
    value = g.emit("READ_VARIABLE", resource, to=FLOAT)
    g.table.tensors[-1].shape = [1, 3]
    return value


def test_while_if_and_resource_variables(m, tmp_path):
    condition, body, then, otherwise, initial = (m.model.subgraph() for _ in range(5))
    initial.emit_all("ASSIGN_VARIABLE", [handle(initial), initial.weight(1, 3)], [])

    def loop_inputs(g):
        return g.input(form=INT32), g.input(form=INT32), g.input(1, 3), g.input(3, 3)

    index, limit, _, _ = loop_inputs(condition)
    condition.emit("LESS", index, limit, to=BOOL)

    resource, x = handle(then), then.input(1, 3)
    then.emit_all("ASSIGN_VARIABLE", [resource, then.emit("ADD", read(then, resource), x)], [])
    then.emit("NEG", x)
    otherwise.emit("TANH", otherwise.input(1, 3))

    index, limit, x, matrix = loop_inputs(body)
    product = body.emit("FULLY_CONNECTED", x, matrix, None, kind="FullyConnected")
    is_early = body.emit("LESS", index, 2, to=BOOL)
    y = body.emit(
        "IF", is_early, product, to=FLOAT, kind="If", thenSubgraphIndex=3, elseSubgraphIndex=4
    )
    body.table.tensors[-1].shape = [1, 3]
    body.table.outputs = [body.emit("ADD", index, 1).index, limit.index, y.index, matrix.index]

    m.emit_all("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=5)
    inputs = [0, m.input(form=INT32), m.input(1, 3), m.weight(3, 3)]
    forms = [INT32, INT32, FLOAT, FLOAT]
    last = m.emit_all("WHILE", inputs, forms, "While", condSubgraphIndex=1, bodySubgraphIndex=2)[2]
    m.table.outputs = [last.index, read(m, handle(m)).index]
    check_runs(m, tmp_path, runs=[[count, m.values((1, 3), FLOAT)] for count in (3, 0, 1, 4)])


def test_a_loop_whose_tensor_grows_is_refused(m, tmp_path):
    condition, body = m.model.subgraph(), m.model.subgraph()
    condition.emit("LESS", condition.input(1), condition.constant([9], FLOAT), to=BOOL)
    x = body.input(1)
    body.emit("CONCATENATION", x, x, kind="Concatenation")
    m.emit("WHILE", m.input(1), kind="While", condSubgraphIndex=1, bodySubgraphIndex=2)
    model = m.model.save(tmp_path / "model.tflite")
    result = tools.call("compile", model, "-o", tmp_path / "model.inlay", status=1)
    assert "(WHILE): 'x0' must keep its type in the loop" in result.stderr
