"""Secrets in a log reach no output. The tokens are put together here, so that no scanner takes them for real."""

import gzip
import json
import random
import re
import string
from pathlib import Path

import pytest

import tracekb as library
from small_base import traceback
from tracekb._text.secret_forms import FORMS
from tracekb._text.secrets import MASK, mask

# Every secret holds one of these, so that any part left bare is seen.
CORES = ("Zq7", "c0ffee", "ZQ7", "zqzq")
MIXED, HEX, UPPER = "Zq7" * 40, "c0ffee" * 20, "ZQ7" * 10
PREFIXES = {
    "Hugging Face": ("hf", "_", 34), "GitHub": ("ghp", "_", 36), "GitHub app": ("ghs", "_", 36),
    "GitHub fine-grained": ("github", "_pat_", 82), "GitLab": ("glpat", "-", 20), "GitLab runner": ("glrt", "-", 20),
    "GitLab job": ("glcbt", "-", 20), "GitLab deploy": ("gldt", "-", 20), "OpenAI": ("sk", "-proj-", 64),
    "Anthropic": ("sk", "-ant-api03-", 93), "Groq": ("gsk", "_", 52), "xAI": ("xai", "-", 80),
    "Perplexity": ("pplx", "-", 48), "Replicate": ("r8", "_", 37), "NVIDIA": ("nvapi", "-", 64),
    "W&B": ("wandb", "_v1_", 77), "LangSmith": ("lsv2", "_pt_", 43), "Pinecone": ("pcsk", "_", 60),
    "RunPod": ("rpa", "_", 46), "Kaggle": ("KGAT", "_", 32), "Google key": ("AI", "za", 35),
    "Google OAuth": ("ya29", ".", 100), "Google client": ("GOCSPX", "-", 28), "Slack": ("xox", "b-12-34-", 24),
    "Stripe": ("sk", "_live_", 24), "PyPI": ("pypi", "-", 100), "npm": ("npm", "_", 36),
    "Docker Hub": ("dckr", "_pat_", 27), "Vault": ("hvs", ".", 90), "DigitalOcean": ("dop", "_v1_", 64),
    "Grafana": ("glsa", "_", 41), "Tailscale": ("tskey", "-auth-", 40),
}  # fmt: skip
SECRETS = {name: f"{start}{rest}{MIXED[:size]}" for name, (start, rest, size) in PREFIXES.items()} | {
    "AWS key id": "AK" + "IA" + UPPER[:16],
    "AWS secret": f"aws_secret_access_key = {MIXED[:18]}/+{MIXED[:20]}",
    "AWS session": f'"SessionToken": "{MIXED * 6}"',
    "Databricks": "da" + "pi" + HEX[:32],
    "SendGrid": "SG" + f".{MIXED[:22]}.{MIXED[:43]}",
    "Telegram": f"/bot123456789:AA{MIXED[:33]}/sendMessage",
    "JWT": ".".join(("ey" + "J" + MIXED[:20], "ey" + "J" + MIXED[:30], MIXED[:43])),
    "Azure storage": f"AccountName=a;AccountKey={MIXED[:86]}==;EndpointSuffix=x",
    "Azure client": f"abc8Q~{MIXED[:34]}",
    "Azure SAS": f"https://a.example/c?sv=2022&sig={MIXED[:20]}%2B{MIXED[:20]}%3D",
    "S3 signed URL": f"https://b.example/o?X-Amz-Credential={UPPER}%2Fs3&X-Amz-Signature={HEX[:64]}",
    "GCS signed URL": f"https://b.example/o?x=1&amp;X-Goog-Signature={HEX}",
    "signed URL in JSON": rf"https://b.example/o?x=1\u0026X-Amz-Signature={HEX[:64]}",
    "token in a query": f"https://b.example/o?access_token={MIXED[:20]}&x=1",
    "Slack webhook": "https://hooks.slack" + f".com/services/T0/B0/{MIXED[:24]}",
    "Discord webhook": f"https://discord.example/api/webhooks/1/{MIXED[:68]}",
    "database URL": "postgres://me:Zq7@Zq7!@db.example/x",
    "database URL with a slash": "postgres://me:Zq7/Zq7+@db.example/x",
    "URL with a long token": f"https://aws:{MIXED * 5}@repo.example/simple",
    "token as a URL's user": f"https://{HEX[:40]}@git.example/x.git",
    "bearer header": f"Authorization: Bearer {MIXED[:30]}",
    "basic header": f"{{'Authorization': b'Basic {MIXED[:30]}=='}}",
    "header of another scheme": f"Authorization: ApiKey {MIXED[:30]}",
    "key header": f"X-API-Key: {MIXED[:30]}",
    "cookie": f"Cookie: theme=dark; session={MIXED[:30]}",
    "variable": f"WANDB_API_KEY={HEX[:40]}",
    "variable that ends in KEY": f"AZURE_OPENAI_KEY={HEX[:32]}",
    "variable that ends in PASS": "DB_PASS=zqzq",
    "password with punctuation": "PGPASSWORD=Zq7,Zq7&Zq7",
    "aligned setting": f"api_key    : {HEX[:32]}",
    "password in JSON": '{"password": "zqzq zqzq\\"zqzq"}',
    "password as bytes": "password=b'zqzq zqzq'",
    "password in a cut-off line": "password='Zq7Zq7",
    "flag": "--hf-token zqzq",
    "flag in a list": "['train', '--password', 'zqzq']",
    "curl": "curl -u me:Zq7Zq7 https://a.example",
    "docker login": "docker login -u me -p Zq7Zq7 registry.example",
    "docker config": f'{{"auth": "{MIXED[:40]}"}}',
    "wandb login": f"wandb login --relogin {HEX[:40]}",
    "key after its name": f"Appending key {HEX[:40]} to your netrc file",
    "key in a sentence": f"The API key used: {HEX[:32]}",
    "private key": "-----BEGIN RSA " + f"PRIVATE KEY----- {MIXED[:64]} {MIXED[:64]}",
    "GitHub token with dots": "gh" + f"s_123456_{MIXED[:30]}.{MIXED[:60]}.{MIXED[:43]}",
    "Google's newer key": "AQ" + f".{MIXED[:50]}",
    "Bedrock": "AB" + f"SK{MIXED[:50]}+/{MIXED[:60]}=",
    "argument named key": f'wandb.login(key="{HEX[:40]}")',
    "argument without a name": f"wandb.login('{HEX[:40]}')",
    "user and password as a pair": "requests.get(url, auth=('me', 'zqzq'))",
    "flag that ends in key": f"--wandb_key {HEX[:40]}",
    "flag in a tight list": '["--token","zqzq"]',
    "command in a list": "['docker', 'login', '-p', 'zqzq']",
    "header before curl's user": f"curl -H 'X-Api-Key: {MIXED[:20]}' -u me:zqzq https://a.example",
    "item of the environment": 'os.environ["WANDB_API_KEY"] = "zqzq"',
    "default of the environment": 'os.environ.setdefault("DB_PASSWORD", "zqzq")',
    "annotated variable": 'api_key: str = "zqzq"',
    "Hadoop's dotted name": "spark.hadoop.fs.s3a.secret.key=Zq7/Zq7",
    "name with a host after it": f"fs.azure.account.key.acct.dfs.core.windows.net={MIXED[:30]}==",
    "token with a suffix": f"HF_TOKEN_WRITE={MIXED[:24]}",
    "password with a suffix": "DB_PASSWORD_PROD=zqzq",
    "extra spaces": f"api_key:      {MIXED[:9]}",
    "setting after a space": f"aws configure set aws_secret_access_key {MIXED[:14]}/{MIXED[:14]}+{MIXED[:10]}",
    "Kubernetes pair": "{'name': 'HF_TOKEN', 'value': 'zqzq'}",
    "Kubernetes pair from Go": "EnvVar{Name:DB_PASSWORD,Value:zqzq,ValueFrom:nil,}",
    "webhook as requests prints it": f"Max retries exceeded with url: /services/T0ZQ7/B0ZQ7/{MIXED[:24]}",
    "URL whose user is an address": "https://me@corp.example:Zq7Zq7@proxy:80",
}
HARMLESS = [
    "hf_hub_download_with_retries failed",
    "pad_token='<pad>' eos_token='</s>' sep_token='[SEP]' mask_token='[MASK]' max_tokens=4096 token=None",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 of sk-learn",
    "https://example.org:8443/models/a@main/config.json",
    "Unexpected token: punctuation here",
    "sort_key=length, key: 'label', first pass: 3 of 4",
    "PWD=/home/ada/project",
    "docker run -u 1000:1000 -p 8000:8000 image",
    "start_token=50257 num_token=4096 token=128001 eot_token='<|eot_id|>' token_type_ids=[0, 1]",
    "/data/sk-learn-experiments-2024/ and hf_Llama3_8B_instruct_20240309.safetensors",
    "login(token=args.hf_token, api_key=api_key, password=os.environ['PW'], secret=None)",
    "next_token = torch.argmax(logits), key='model.layers.10.self_attn.q_proj.weight'",
    "KeyError: '9fceb02d0ae598e95dc970b7' in ['token', 'label'], cache_key=9fceb02d0ae598e95dc970b7",
    "GOOGLE_APPLICATION_CREDENTIALS=/etc/keys/robot.json secretName: train-keys HF_TOKEN=$HF_TOKEN",
    "ssh://git@git.example:team/model@v1",
    "no such file: '/ckpt/hf_Mistral7p3_22BChat_dpo/config.json', nor /tmp/x7Qm2LpR9vKa/shard.bin",
    "S3_KEY=corpora/web/part-0001.parquet LABEL_KEY=label",
    "invalid token: banana",
    "py4j.protocol.Py4JJavaError on the CPUs 0x000000000000FFFF",
    'password authentication failed for user "robot01" (using password: YES), secret "db-creds-v2" not found',
    "forward pass: 12.5ms, backward pass=31.0ms",
    "undefined symbol: _ZN3c104cuda9SetDeviceEab in GPT2LMHeadModel, CondaToSRejectedError",
    "401 for token (Request ID: Root=1-65a1b2c3-0123456789abcdef01234567)",
    "image trainer:v12@sha256:9fceb02d0ae598e95dc970b7, ask mailto:ops@corp.example",
    "api_key not configured, cls_pw=1.0, password=***",
]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("entries")
    signature = "the keeper turned down {first} {second} {third}"
    (folder / "keeper.md").write_text(f'+++\ntitle = "K"\nrole = "cause"\nsignatures = ["{signature}"]\n+++\nNo.\n')
    return library.load(folder)


@pytest.mark.parametrize("name", SECRETS)
def test_a_secret_is_masked_in_evidence_values_and_unexplained_lines(base, name):
    known = base.match(f"KeeperError: the keeper turned down {SECRETS[name]}")
    unknown = base.match(f"LedgerError: the book is sealed, {SECRETS[name]} and more")
    assert known.matches[0].evidence[0].values and unknown.unexplained
    for diagnosis in (known, unknown):
        for output in (json.dumps(diagnosis.to_dict()), diagnosis.to_markdown()):
            assert "[masked]" in output
            assert not any(core in output for core in CORES), output


@pytest.mark.parametrize("text", HARMLESS)
def test_text_that_only_looks_like_a_secret_is_kept(base, text):
    assert base.match(f"LedgerError: sealed, {text}").root.text == f"LedgerError: sealed, {text}"


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)
def test_each_form_and_its_hints_fit_its_example(form):
    assert re.search(form.pattern, form.example)
    assert any(hint in form.example.lower() for hint in form.hints)
    assert MASK in mask(form.example)


@pytest.mark.parametrize(
    "lines",
    [
        f"key: |\n    {MIXED[:64]}\n    {MIXED[:64]}\n    {MIXED[:22]}==\nnext: 1",
        f"env:\n  - name: WANDB_API_KEY\n    value: {HEX[:40]}\nnext: 1",
        "password: zqzq\nnext: 1",
    ],
    ids=["indented key", "Kubernetes pair", "YAML"],
)
def test_lines_are_masked_together_and_one_by_one(lines):
    for masked in (mask(lines), "\n".join(map(mask, lines.splitlines()))):
        assert not any(core in masked for core in CORES)
        assert masked.endswith("\nnext: 1")


@pytest.mark.parametrize("form", (Path(__file__).parent / "secret_forms.txt").read_text().splitlines())
def test_a_random_value_is_masked_whatever_stands_around_it(form):
    chance = random.Random(form)
    secrets = ["".join(chance.choices(string.ascii_letters + string.digits, k=size)) for size in (20, 32, 40)]
    for secret in secrets:
        masked = mask("RuntimeError: " + form.replace("{secret}", secret))
        assert masked.startswith("RuntimeError: ") and secret[:6] not in masked and secret[-6:] not in masked


@pytest.mark.parametrize(
    "text",
    [
        "  db_password .................. sunflower",
        "| api_key | sunflower |",
        "<password>sunflower</password>",
        "{'api_key': ['other', 'sunflower']}",
        "db.pass=sunflower",
        "Client(http_auth=('ada', 'sunflower')), ftp.login('ada', 'sunflower')",
        "CREATE USER ml IDENTIFIED BY 'sunflower'",
        "machine a login ml password sunflower7",
        "proxy ada:sunflower@proxy.example:3128",
        "'https:/ada:sunflower@host/x.csv'",
        "jdbc:oracle:thin:ml/sunflower@db",
        "Pwd=other;{'api_key': 'sunflower'}",
        "[rank3]:   - name: DB_PASSWORD\n[rank3]:     value: sunflower",
        "[rank3]: password:\n[rank3]:   sunflower\n[rank3]: next: 1",
        "db_password\n  Extra inputs are not permitted [type=extra_forbidden, input_value='sunflower', input_type=str]",
        "\x1b[1mpass\x1b[0mword\x1b[0m=\x1b[32msunflower\x1b[0m",
        f"{'-' * 75} pass\nword=sunflower",
        "password=sunflower42\nthe server turned down sunflower42",
        "0: -----BEGIN " + "PRIVATE KEY-----\n0: MIIEvQ\n0: sunflower\n0: -----END PRIVATE KEY-----",
    ],
)
def test_a_password_that_a_person_chose_is_known_by_what_stands_beside_it(text):
    masked = mask(text)
    assert "sunflower" not in masked and masked.count("\n") == text.count("\n")
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "start", ["password:", "-----BEGIN " + f"PRIVATE KEY-----\n{MIXED[:64]}", f"{'-' * 67} password=abc"]
)
def test_the_lines_after_a_secret_stay(start):
    rest = traceback("LedgerError: sealed")
    assert mask(f"{start}\n{rest}").endswith(f"\n{rest}")


def test_source_lines_names_hosts_and_warnings_are_masked(base):
    token = SECRETS["Hugging Face"]
    log = traceback(f"LedgerError: sealed on host {token}", source=SECRETS["argument named key"])
    diagnosis = base.match({f"{token}.log": log, f"{token}.gz": gzip.compress(b"step 1\n")[:-4]}, context=2)
    assert diagnosis.root.where.code == 'wandb.login(key="[masked]")'
    assert diagnosis.root.host and diagnosis.warnings
    assert not any(core in repr(diagnosis) for core in CORES)


def test_a_secret_is_masked_wherever_a_long_line_is_cut(base):
    for padding in range(230, 300, 7):
        diagnosis = base.match(f"LedgerError: {'x' * padding} {SECRETS['GitHub']} {'y' * 300}")
        assert diagnosis.unexplained and "Zq7" not in diagnosis.to_markdown()


@pytest.mark.parametrize("form", [(), ("--json",), ("--markdown",)], ids=["text", "json", "markdown"])
def test_the_command_masks_every_form_of_its_answer(tracekb, form):
    log = f"LedgerError: sealed for {SECRETS['OpenAI']}\nRuntimeError: can't start new thread {SECRETS['variable']}\n"
    output = tracekb("match", "--all", *form, input=log).stdout
    assert output.count("[masked]") >= 2 and not any(core in output for core in CORES)
