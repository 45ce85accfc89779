import pytest

from tracekb._profile.settings import setting_in


@pytest.mark.parametrize(
    ("printed", "option", "value"),
    [
        ("Namespace(lr=0.1, batch_size=8)", "batch_size", "8"),
        ("INFO non-default args: {'model': 'm', 'batch_size': 8}", "batch_size", "8"),
        ('{"lr": 0.1, "batch_size": 8, "seed": 1}', "batch_size", "8"),
        ("  batch_size ................................ 8", "batch_size", "8"),
        ("[rank0]:   batch_size: 8", "batch_size", "8"),
        ("(TaskRunner pid=7)           'batch_size': 8,", "batch_size", "8"),
        ("batch_size=8,", "batch_size", "8"),
        ("+ python train.py --batch-size 8", "--batch-size", "8"),
        ("cmd = ['python', 'train.py', '--batch_size', '8', '--lr', '1', '--fp16']", "--batch_size", "8"),
        ("Error executing job with overrides: ['data.batch_size=8']", "data.batch_size", "8"),
        ("torchrun train.py --batch-size --fp16", "--batch-size", "True"),
        ("batch_size: 4\nrestarting\nbatch_size: 8", "batch_size", "8"),
    ],
)
def test_a_printed_setting_is_found_with_its_spelling(printed, option, value):
    assert setting_in(f"starting\n{printed}\ndone\n", "batch_size") == (option, value)


@pytest.mark.parametrize(
    "printed",
    [
        "WARNING To save memory, set batch_size=1 in the configuration.",
        "INFO Set A=1 (B=1 by default) and raise --batch-size from 8 to 16 to keep up.",
        "WARNING Use `batch_size=1`, `a=2` or `b=3`",
        "Namespace(micro_batch_size=2, batch_size_eval=4, seed=1)",
        "    loader = DataLoader(data, batch_size=args.batch_size, shuffle=True, drop_last=True)",
        "        batch_size=batch_size,",
    ],
)
def test_advice_source_code_and_other_names_are_no_setting(printed):
    assert setting_in(printed, "batch_size") is None


def test_a_secret_setting_is_masked():
    assert setting_in("Namespace(api_key='Zx81kQ0pLm3vT9', seed=1)", "api_key").value == "[masked]"
