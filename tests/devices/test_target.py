"""tensormeta.target, on a machine that need not have the device."""

import json
import subprocess
import sys
import threading

import pytest
import torch
from torch import nn

import tensormeta as tm
from tensormeta._cli import main


def on_gpu(*shape, dtype="float32"):
    return tm.TensorProxy(shape, dtype, "cuda")


@pytest.mark.parametrize("home", ["cpu", "meta"])
@pytest.mark.parametrize("device", ["cuda:2", "mps:0", "cpu"])
def test_weights_stand_on_the_target(home, device):
    model = nn.Sequential(nn.Linear(8, 4, device=home), nn.BatchNorm1d(4, device=home))
    with tm.target(device):
        trace = tm.trace(model, tm.TensorProxy((3, 8), device=device.partition(":")[0]))
    assert {str(t.device) for t in (trace.outputs, *trace.weights.values())} == {device}
    assert "device_put" not in str(trace.lower("prims"))
    assert {t.device.type for t in model.state_dict().values()} == {home}


def test_arguments_stay_where_they_are():
    with tm.target("cuda"):
        assert tm.infer(torch.neg, torch.ones(2)).device.type == "cpu"


def test_the_current_device_follows_torchs_switches():
    def places(x):
        before = x.cuda().device
        with torch.cuda.device(3):
            inside = torch.ones(1, device="cuda"), x.cuda(), x.to("cuda")
        after = torch.ones(1, device=torch.cuda.current_device())
        return [str(before), *(str(t.device) for t in (*inside, after))]

    with tm.target("cuda:1"):
        found = tm.infer(places, tm.TensorProxy((2,)))
    assert found == ["cuda:1", "cuda:3", "cuda:3", "cuda:3", "cuda:1"]
    assert str(tm.device("cuda")) == "cuda:0"


@pytest.mark.parametrize("capability", [(8, 6), [8, 6], "8.6", " 8.6 ", 8.6])
def test_the_capability(capability):
    with tm.target("cuda", capability):
        assert torch.cuda.get_device_capability() == (8, 6)
        assert torch.cuda.get_device_properties(0).minor == 6
        with tm.target("cuda"):
            assert torch.cuda.get_device_capability() == (9, 0)
        with pytest.raises(AttributeError, match="no total_memory"):
            torch.cuda.get_device_properties(0).total_memory  # noqa: B018


@pytest.mark.parametrize(
    "device, capability, message",
    [("gpu", None, "not a device"), ("cuda", 86, "such as"), ("cpu", (9, 0), "only CUDA")],
)
def test_a_bad_target(device, capability, message):
    with pytest.raises(tm.MetaError, match=message), tm.target(device, capability):
        pass


def test_autocast_and_an_optimizers_questions():
    with tm.target("cuda"), torch.autocast("cuda"):
        assert tm.infer(nn.Linear(8, 4), on_gpu(2, 8)).dtype == tm.float16
        assert torch.accelerator.current_accelerator().type == "cuda"
        assert not torch.cuda.is_current_stream_capturing()


def test_torch_is_left_as_it_was_and_other_threads_see_no_target():
    original, answers = torch.cuda.device_count, []
    with pytest.raises(KeyError), tm.target("cuda:99"):
        thread = threading.Thread(target=lambda: answers.append(torch.cuda.device_count()))
        thread.start()
        thread.join()
        assert torch.cuda.device_count() == 100
        raise KeyError
    assert torch.cuda.device_count is original
    assert answers == [original()]


@pytest.mark.parametrize("layer", [nn.Linear(8, 4), nn.Embedding(8, 4), nn.LayerNorm(8)])
def test_a_weight_on_another_device_names_the_fix(layer):
    dtype = "int64" if isinstance(layer, nn.Embedding) else "float32"
    with pytest.raises(RuntimeError, match=r"tensormeta\.target"):
        tm.trace(layer, on_gpu(2, 8, dtype=dtype))


def test_a_run_wants_the_weights_on_the_target():
    model = nn.Linear(8, 4)
    with tm.target("cuda"):
        trace = tm.trace(lambda x: model(x.cuda()), torch.ones(2, 8))
    with pytest.raises(tm.GuardError, match="cuda"):
        trace.run(torch.ones(2, 8))


def test_it_needs_no_torch():
    code = (
        "import sys, tensormeta as tm\n"
        "with tm.target('cuda:1'): print(tm.torch.ones(1, device='cuda').device)\n"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "cuda:1\n"


def test_the_command_line(tmp_path, capsys):
    # transformers saves an infinity as {"__float__": ...}.
    config = {
        "model_type": "mamba2",
        "hidden_size": 32,
        "num_heads": 4,
        "head_dim": 16,
        "n_groups": 1,
        "num_hidden_layers": 1,
        "time_step_limit": [0.0, {"__float__": "Infinity"}],
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    command = ["trace", str(tmp_path), "-i", "input_ids=int64[1,8]", "-f", "json"]
    assert main([*command, "--device", "CUDA:1", "--capability", "8.0"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["tensors"][document["outputs"][0]["tensor"]]["device"] == "cuda:1"
    for options in (["--device", "gpu"], ["--capability", "8.0"]):
        assert main([*command, *options]) == 2


def test_streams_events_and_ranges_leave_the_programs_order():
    def overlapped(x):
        side, done = torch.cuda.Stream(priority=-1), torch.cuda.Event()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side), torch.cuda.nvtx.range("side"):
            y = x.sin()
            x.record_stream(side)
            done.record()
        torch.cuda.current_stream().wait_event(side.record_event())
        done.synchronize()
        return y.cos()

    making = vars(torch.cuda.Stream)["__new__"]
    with tm.target("cuda"):
        trace = tm.trace(overlapped, tm.TensorProxy((3,), device="cuda"))
    assert [node.op.name for node in trace.nodes] == ["sin", "cos"]
    assert vars(torch.cuda.Stream)["__new__"] is making
