"""The rules of masking, in memory. Every secret here is made up."""

import base64
import json
import random
import string

import pytest

from gpusteward.reports.review.formats import as_data, as_text
from gpusteward.reports.review.markdown import as_markdown
from gpusteward.reports.review.masking.mask import Mask
from gpusteward.reports.review.rendering import Assumptions, Rendering, spec_of
from gpusteward.reports.review.report import compare
from gpusteward.reports.review.snapshots import refresh, staleness
from gpusteward_render.api.registry import definitions
from gpusteward_render.charts import CHECKOUT
from gpusteward_render.documents import dump_yaml, parse_documents, read_objects
from gpusteward_render.errors import InputError
from tests.support.objects import resource

# `§` is the secret.
TEXTS = [
    "https://admin:§@bmc.example.com/redfish",
    "https://admin:§/x@y#z@bmc.example.com",
    "https://§@git.example.com/a.git",
    "https://example.com/hook?a=b&access_token=§&c=d",
    "https://example.com/blob?sv=1&sig=§",
    "https://hooks.slack.com/services/T0/B0/§",
    "me:§@proxy.example.com:3128",
    "me:a/§@proxy.example.com:3128",
    "http://me:123/§@proxy.example.com:3128",
    "HTTPS_PROXY=me:§@proxy:3128 apt-get update",
    "ipmitool -I lanplus -H $NODE_NAME -U admin -P § chassis power cycle",
    "ipmitool -U admin \\\n  -P \\\n  '§ and more' chassis power cycle",
    "mkdir -p /tmp/a && ipmitool -P§ mc reset",
    'ssh jump "ipmitool -P \\"§\\" power on"',
    "ipmitool user set password 2 §",
    "ipmitool -H $(kubectl get node a -o name) -U admin -P § power cycle",
    "fence_ipmilan -a bmc -l admin -p § -o reboot",
    "SMCIPMITool 192.0.2.1 ADMIN § ipmi power cycle",
    "http -a admin:§ bmc",
    "API_TOKENS=§",
    "ssh jump ./power -P §",
    'ipmitool -P"§"',
    'PASSWORD="two\n§" run',
    "{password: two §, user: me}",
    "password:\n  §\n",
    'requests.post(url, auth=("admin", "§"))',
    "subscription-manager register --activationkey=§",
    "pro attach §",
    "./power -P §",
    "./power -u admin -p §",
    "sshpass -p § ssh root@bmc",
    "racadm -r bmc -p § serveraction powercycle",
    "mysql -uroot -p§",
    "tool --password=§ --verbose",
    'tool --api-key "two §"',
    "curl -u admin:§ https://bmc",
    "curl -sku 'admin:a §' https://bmc",
    "curl --user=admin:§",
    'curl -H "Authorization: Basic §" https://bmc',
    "curl -H 'Authorization: §' https://bmc",
    "curl -H 'X-Auth-Token: §' https://bmc",
    "curl -H 'Cookie: a=b; session=§' https://bmc",
    'curl -d \'{"UserName": "admin", "Password": "§"}\'',
    'curl -d "{\\"Password\\":\\"§\\"}"',
    "echo § | docker login -u me --password-stdin",
    "echo 'root:§' | chpasswd",
    "export BMC_PASS=§; run",
    "PGPASSWORD='a §' psql",
    'run "${BMC_PASSWORD:-§}"',
    "Server=db;User Id=sa;Password=§;",
    "[main]\nproxy_password = two §\n",
    "clientSecret: two §\nother: 1",
    "password: |\n  first\n  §\nother: 1",
    "env:\n  - name: NGC_API_KEY\n    value: §\n",
    "env:\n  - value: §\n    name: HF_TOKEN\n",
    '[{"name": "BMC_PASSWORD", "value": "§"}]',
    '["ipmitool", "-P", "§"]',
    "command:\n  - ipmitool\n  - -P\n  - §\n",
    '{"auths":{"r.example.com":{"auth":"§"}}}',
    "machine example.com login me password §",
    "<password>§</password>",
    "use ghp_§",
    "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n§\n-----END OPENSSH PRIVATE KEY-----\n",
]
SECRET = "Zq7made9Up4x"
PACKAGES = {"packages": [{"name": "a", "version": "1", "image": "a"}]}
BASES = {"NodeSetup": PACKAGES, "PlannedMaintenance": PACKAGES | {"nodeSelector": {"a": "a"}}}


def shown(value):
    return Mask(value).data(value, lambda secret: "(hidden)")


@pytest.mark.parametrize("template", TEXTS)
def test_a_secret_in_a_text_is_hidden_also_when_that_is_quoted_wrapped_or_cut(template):
    text = template.replace("§", SECRET)
    assert "(hidden)" in shown(text) and SECRET[:4] not in shown(text)
    assert shown(shown(text)) == shown(text)
    mask = Mask(text)
    for quoted in (json.dumps(text), repr(text), " ".join(text.split()), dump_yaml(f"{'word ' * 22}{text}")):
        for length in (len(quoted), quoted.index(SECRET) + 6):
            assert SECRET[:4] not in mask.message(f"a.yaml: it must be a list, not {quoted[:length]}")


@pytest.mark.parametrize(
    "value",
    [
        {"name": "BMC_PASSWORD", "value": "§"},
        {"name": "NGC_KEY", "value": "$§"},
        {"name": "Authorization", "value": "Bearer §"},
        {"name": "recoveryPlans.a.bmcPassword", "value": "§"},
        {"annotations": {"example.com/api-token": "§"}},
        {"configMaps": {"licence": {"client_configuration_token.tok": "§"}}},
        {"command": ["ipmitool", "-P", "§"]},
        {"command": ["sshpass"], "args": ["-p", "a §", "ssh"]},
        {"args": ["--token", "§"]},
        {"command": ["fence_redfish", "-a", "bmc", "-l", "admin", "-p", "§"]},
        {"command": ["curl", "-sku", "admin:§", "https://bmc"]},
        {"command": ["SMCIPMITool", "192.0.2.1", "ADMIN", "§", "ipmi"]},
        {"args": ["--password=two §"]},
        {"command": ["ipmitool", "user", "set", "password", "2", "§"]},
        {"name": "DB_PASS_PROD", "value": "a:$§"},
        {"args": ["-u", "admin:§"]},
        {"kind": "Secret", "stringData": {"anything": "§"}},
        {"env": [{"name": "PASSWORD", "value": "§"}], "command": ["log-in", "admin", "§"]},
        {"annotations": {"https://me:§@example.com": "as a key"}},
    ],
)
def test_a_secret_in_data_is_hidden(value):
    assert SECRET not in str(shown(json.loads(json.dumps(value, ensure_ascii=False).replace("§", SECRET))))


def test_a_number_and_an_encoded_file_are_hidden():
    encoded = base64.b64encode(f"user=me\npassword={SECRET}\n".encode()).decode()
    assert shown({"password": 123456, "file": encoded}) == {"password": "(hidden)", "file": "(hidden)"}


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("pro attach §; reboot", "pro attach (hidden); reboot"),
        ("ipmitool -U admin -P § chassis power cycle", "ipmitool -U admin -P (hidden) chassis power cycle"),
        ("curl -u admin:§ https://bmc", "curl -u admin:(hidden) https://bmc"),
        ("http://me:§@proxy:3128", "http://(hidden)@proxy:3128"),
        ('{"token":"§","a":"b"}', '{"token":"(hidden)","a":"b"}'),
        ('{"a":"x -P §","b":"me@example.com"}', '{"a":"x -P (hidden)","b":"me@example.com"}'),
        ("a:\n  password: §\n  user: me\n", "a:\n  password: (hidden)\n  user: me\n"),
        ("cannot reach https://me:§", "cannot reach https://(hidden)"),
    ],
)
def test_what_stands_around_a_secret_stays(text, masked):
    assert shown(text.replace("§", SECRET)) == masked


@pytest.mark.parametrize(
    "value",
    [
        {"name": "BMC_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "bmc", "key": "password"}}},
        {"name": "BMC_PASSWORD", "value": "$(FROM_SECRET)"},
        {"name": "TOKEN_FILE", "value": "token.txt"},
        {"name": "TOKENIZERS_PARALLELISM", "value": "4"},
        {"secretName": "a", "secretEnv": "b", "imagePullSecrets": ["c"], "existingSecret": "d", "topologyKey": "e"},
        "https://admin:$BMC_PASSWORD@bmc",
        "secret:\n  secretName: bmc\n",
        {"command": ["mkdir", "-p", "work"]},
        'ipmitool -U "$BMC_USER" -P "$BMC_PASSWORD" power cycle',
        'curl -u $USER:$PASS -H "Authorization: Bearer $(cat /run/token)" https://$USER:$PASS@bmc',
        "grep -P 'a+' f; cp -P a b; ssh -p 22 host; date -u +%H:%M; docker run -u 1000:1000 -p 80:80 image",
        "tool --password-file secret.txt --token-ttl 60 --no-password now",
        f"oci://registry.example.com:5000/a:1@sha256:{'0' * 64} busybox:1@sha256:{'0' * 64}",
        "https://example.com:8443/users/@me mail ops@example.com",
        'cannot read the token: permission denied; secrets "bmc" is forbidden',
        "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----",
    ],
)
def test_ordinary_text_and_references_stay(value):
    assert shown(value) == value


def test_nothing_that_we_ship_or_store_is_taken_for_a_secret():
    folders = ("tests/manifests/snapshots", "tests/released/fixtures", "examples/recovery", "examples/values")
    texts = {path.read_bytes() for folder in folders for path in (CHECKOUT / folder).rglob("*.yaml")}
    assert len(texts) > 100
    assert Mask(*(parse_documents(text, "") for text in texts)).secrets == set()


def test_a_password_that_is_an_ordinary_word_is_not_given_away_by_where_it_is_missing():
    value = {"password": "nvidia", "vendor": "nvidia"}
    assert shown(value) == {"password": "(hidden)", "vendor": "nvidia"}
    assert Mask(value).message("Insufficient nvidia.com/gpu") == "Insufficient nvidia.com/gpu"


def with_each_string(schema):
    """For each string field below a schema, a value that has `§` there, and what is required on the way."""
    if schema.get("type") == "string" or schema.get("x-kubernetes-int-or-string"):
        yield "§"
    elif "items" in schema:
        yield from ([item] for item in with_each_string(schema["items"]))
    elif "properties" in schema:
        for field, below in schema["properties"].items():
            yield from (least(schema) | {field: item} for item in with_each_string(below))
    elif isinstance(values := schema.get("additionalProperties"), dict):
        yield from ({"a": item} for item in with_each_string(values))
    elif schema.get("type") == "object":
        yield {"a": "§"}


def least(schema):
    if schema.get("type") == "object":
        return {field: least(schema["properties"][field]) for field in schema.get("required", ())}
    if schema.get("type") == "array":
        return [least(schema["items"])]
    return schema.get("enum", [1 if schema.get("type") == "integer" else "a"])[0]


def merged(base, more):
    """Lists too, item by item."""
    if isinstance(base, list) and isinstance(more, list):
        return [merged(base[0], more[0])]
    if isinstance(base, dict) and isinstance(more, dict):
        return base | {key: merged(base.get(key), item) for key, item in more.items()}
    return base if more == "a" and base else more


def spec_schema(kind):
    (crd,) = read_objects(next(CHECKOUT.glob(f"charts/gpusteward/charts/crds/crds/{definitions()[kind].plural}.*")))
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", sorted(definitions().keys() - {"NodeHistory"}))
def test_a_secret_in_any_string_field_shows_as_a_change_and_no_more(kind, seed, tmp_path, monkeypatch):
    # Hundreds of fingerprints, which need not be slow here.
    monkeypatch.setattr("gpusteward.reports.review.masking.fingerprints._COST", 2)
    chance, schema, planted, outputs = random.Random(f"{kind} {seed}"), spec_schema(kind), [], []

    def plant(spec, template):
        planted.append(secret := f"Z{''.join(chance.choices(string.ascii_letters + string.digits, k=13))}9")
        return json.loads(json.dumps(spec).replace('"\\u00a7"', json.dumps(template.replace("§", secret))))

    def is_valid(spec):
        try:
            spec_of(resource(kind, "x", spec), is_stored=False)
        except InputError as error:
            outputs.append(Mask(spec).message(str(error)))
            return False
        return True

    # What is valid together goes into one resource, which has operands. The rest is as another release stored it.
    together, apart = [least(schema) | BASES.get(kind, {})] * 2, []
    for spec in with_each_string(schema):
        template = chance.choice(TEXTS)
        pair = [plant(spec, template) for _ in together]
        apart.append(pair)
        if all(is_valid(merged(*specs)) for specs in zip(together, pair, strict=True)):
            together = [merged(*specs) for specs in zip(together, pair, strict=True)]
    old, new = (
        Rendering.of([resource(kind, "x", spec, namespace="ml")], Assumptions(), is_stored=True) for spec in together
    )
    assert new.derived and old.derived != new.derived
    for number, pair in enumerate(apart):
        for side, spec in zip((old, new), pair, strict=True):
            side.given[f"{kind} n{number}"] = resource(kind, f"n{number}", spec)

    report = compare(old, new)
    assert {f"n{number}" for number in range(len(apart))} | {"x"} <= {change.ref.name for change in report.changes}
    for one in (report, compare(Rendering(), new)):
        outputs += [as_text(one), as_markdown(one, 10**7), json.dumps(as_data(one))]
    refresh(tmp_path, staleness(tmp_path, new))
    outputs += [path.read_text() for path in tmp_path.rglob("*.*")]
    everything = "\n".join(outputs)
    assert [secret for secret in planted if secret[:7] in everything or secret[-7:] in everything] == []
    assert not staleness(tmp_path, new)
