import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ser.config.idle import idle_settings
from ser.config.load import fields, parse_override, read_values, validate
from ser.config.presets import PRESETS
from ser.config.render import render
from ser.runtime import limits
from ser.runtime.errors import SerError

KEYS = [key for key, _ in fields()]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "my.yaml"

    def load(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return validate(read_values(path))

    return load


def test_the_default_preset_spells_out_the_defaults():
    text = PRESETS["default"].read_text()
    assert text.partition("\n")[2] == render(validate({}), "heading").partition("\n")[2]


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_has_no_idle_setting_and_survives_being_written(load, name):
    config = validate(read_values(name))
    assert list(idle_settings(config)) == []
    assert load(render(config, "heading")) == config


def test_yaml_does_not_guess(load):
    config = load(
        "reduce: {tau: 1e-3}\ncorpus: {keep: [03, 08, no, 1.50]}\ntraining: {per_speaker: Yes}"
    )
    assert config.values["reduce.tau"] == [0.001]
    assert config.corpus.keep == ("03", "08", "no", "1.50")
    assert config.recipe.per_speaker is True


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_windows_saves_it(load, encoding):
    text = "---\r\ncorpus:\r\n    keep: ärger  # note\r\nreduce:\r\n    method: LDA \r\nselect:\r\n"
    assert load(text.encode(encoding)) == validate(
        {"corpus.keep": ["ärger"], "reduce.method": "lda"}
    )


def test_paths_start_at_the_file(tmp_path):
    (tmp_path / "my.yaml").write_text("corpus:\n  path: data\\wav")
    assert read_values(tmp_path / "my.yaml") == {"corpus.path": str(tmp_path / "data" / "wav")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("reduce: {mehtod: lda}", "unknown key 'reduce.mehtod'. Did you mean 'reduce.method'"),
        ("tau: 1", "Did you mean 'reduce.tau'"),
        ("reduec: {t: 1}", "Did you mean 'reduce'"),
        ("reduce: {method: kldp}", "reduce.method: 'kldp' is not known. Did you mean 'klddp'"),
        ("reduce:\n  t: 1\n  t: 2", "line 3: 'reduce.t' is given twice"),
        ("reduce: {t: 1}\nreduce.t: 2", "'reduce.t' is given twice"),
        ("reduce: {t: [1, -2]}", "reduce.t: got '-2', but .* greater than or equal to 0"),
        ("reduce: {ridge: nan}", "reduce.ridge: got 'nan'"),
        ("reduce:\n  ridge: 0,5", "reduce.ridge: got '0,5'"),
        ("reduce: {ridge: []}", "at least one value"),
        ("reduce: {dimension: 0.9}", "such as 90%"),
        ("features: {layers: [2, 0]}", "features.layers: got '0', but .* greater than or equal"),
        ("features: {pooling: meen}", "features.pooling: 'meen' is not known. Did you mean 'mean'"),
        ("supervector: {components: x}", "supervector.components: got 'x'"),
        ("reduce: lda", "is a section"),
        ("reduce:\n\tt: 1", "line 2 is not valid YAML"),
        ("- a", "should hold settings"),
        ("corpus: {keep: ärger}".encode("cp1252"), "Save it as UTF-8"),
        ("a: " + "[" * 100_000, "nests deeper"),
        ("a: &a [*a]", "nests deeper"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
            "more than the limit",
        ),
        ("#" * (limits.CONFIG_BYTES + 1), "over the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_with_its_fix(load, text, message):
    with pytest.raises(SerError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("reduce.t=2,3", [2, 3]),
        ("reduce.t=[2, 3]", [2, 3]),
        ("training.augment=", []),
        ("corpus.pattern={speaker}_{label}_*", "{speaker}_{label}_*"),
        ("corpus.pattern='{label}'", "{label}"),
        ("corpus.merge={bad: [anger, fear]}", {"bad": ["anger", "fear"]}),
        ("supervector.neutral=null", None),
    ],
)
def test_overrides(text, value):
    assert validate(parse_override(text)).values[text.partition("=")[0]] == value


def test_a_setting_without_effect_is_pointed_out():
    config = validate(
        {"reduce.method": "pca", "reduce.tau": 0.5, "classifier.k": 3, "features.layers": 1}
    )
    assert [s.split()[0] for s in idle_settings(config)] == [
        "classifier.k",
        "features.layers",
        "reduce.tau",
    ]


def test_a_tables_encoding_can_be_named():
    assert validate(parse_override("corpus.encoding=shift_jis")).corpus.encoding == "shift_jis"
    with pytest.raises(SerError, match="'klingon' is no text encoding"):
        parse_override("corpus.encoding=klingon")


SCALARS = st.one_of(st.none(), st.booleans(), st.integers(-2, 50), st.floats(), st.text(max_size=6))
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=3) | st.dictionaries(st.text(max_size=3), v, max_size=2)
)


@given(
    st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2).map(yaml.safe_dump)
    | st.binary()
    | st.text()
)
def test_any_file_is_refused_clearly_or_read_back_as_itself(load, content):
    try:
        config = load(content)
    except SerError as error:
        assert "my.yaml" in str(error)
    else:
        assert load(render(config, "heading")) == config
