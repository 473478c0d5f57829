import re
from pathlib import Path

import pytest

from core.errors import SetupError
from core.settings import Settings, load_settings, variable, warn_of_typos

ROOT = Path(__file__).parents[2]
TOKEN = "123456789:AAE-x_0123456789abcdefghijklmnopqrs"
VARIABLES = {variable(name): field for name, field in Settings.model_fields.items()}


@pytest.fixture
def env_file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / ".env").write_bytes(text.encode(encoding))
        return str(tmp_path / ".env")

    return write


def test_the_docs_list_each_setting_with_its_default():
    page = (ROOT / "docs/settings.md").read_text("utf-8")
    documented = dict(re.findall(r"^\| `(DOGBOT_\w+)` \| *(.*?) *\|", page, re.MULTILINE))
    assert documented.keys() == VARIABLES.keys()
    for name, field in VARIABLES.items():
        if field.default_factory is None and field.default is not None:
            assert documented[name] == f"`{str(field.default).lower()}`", name


def test_the_docs_and_the_deployment_files_name_only_real_settings():
    patterns = ["*.md", "docs/*.md", "docker-compose*.yml", "Dockerfile", ".env.example"]
    for path in (path for pattern in patterns for path in ROOT.glob(pattern)):
        assert set(re.findall(r"DOGBOT_[A-Z_]+", path.read_text("utf-8"))) <= VARIABLES.keys(), path


def test_the_example_file_changes_nothing_until_it_is_edited():
    assert load_settings(str(ROOT / ".env.example")) == Settings()


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeffDOGBOT_TOKEN={TOKEN}\r\nDOGBOT_DEVICE=cpu\r\n",
        f'export DOGBOT_TOKEN = "{TOKEN} "  # mine\ndogbot_device=CPU',
    ],
)
def test_a_file_as_people_save_it_is_understood(env_file, text):
    settings = load_settings(env_file(text))
    assert (settings.token.get_secret_value(), settings.device) == (TOKEN, "cpu")


def test_a_file_in_another_encoding_is_named(env_file):
    with pytest.raises(SetupError, match="Save it as UTF-8"):
        load_settings(env_file(f"DOGBOT_TOKEN={TOKEN}", "utf-16"))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DOGBOT_TOKEN", "hunter2"),
        ("DOGBOT_TOKEN", "bot123:hunter2"),
        ("DOGBOT_REDIS_URL", "hunter2:6379"),
        ("DOGBOT_REDIS_URL", "redis://:hunter2/x@localhost"),
        ("DOGBOT_API_URL", "hunter2"),
        ("DOGBOT_WEBHOOK_SECRET", "hunter2!"),
        ("DOGBOT_NAMESPACE", "hunter2*"),
        ("DOGBOT_DEVICE", "hunter2"),
        ("DOGBOT_SANDBOX_PORT", "70000"),
    ],
)
def test_a_bad_value_is_named_but_not_shown(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=f"^{name} is not valid: .+$") as error:
        load_settings(None)
    assert "hunter2" not in str(error.value)


def test_a_misspelt_variable_gets_a_hint(env_file, caplog):
    warn_of_typos(env_file("DOGBOT_TOKN=1\nDOGBOT_MODEL=densenet\nDOGBOT_SERVICE_HOST_X=1\nTOKN=1"))
    assert caplog.messages == ["DOGBOT_TOKN is not a setting. Did you mean DOGBOT_TOKEN?"]


def test_settings_reach_another_process_unchanged(monkeypatch):
    settings = Settings(token=TOKEN, pacing=False, data_dir="~/my dogs", bot_monitor_port=0)
    for name, value in settings.as_environment().items():
        monkeypatch.setenv(name, value)
    received = load_settings(None)
    assert received == settings
    assert received.data_dir == Path.home() / "my dogs"
    assert "worker_monitor_port" not in received.model_fields_set


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_a_token_that_powershell_appended_is_named(tmp_path, encoding):
    appended = f"DOGBOT_TOKEN={TOKEN}\r\n".encode(encoding)
    (tmp_path / ".env").write_bytes((ROOT / ".env.example").read_bytes() + appended)
    with pytest.raises(SetupError, match="PowerShell"):
        load_settings(str(tmp_path / ".env"))


def test_a_file_that_an_editor_misnamed_is_pointed_out(tmp_path):
    (tmp_path / ".env.txt").write_text(f"DOGBOT_TOKEN={TOKEN}")
    with pytest.raises(SetupError, match=r"\.env\.txt.*Rename"):
        load_settings(str(tmp_path / ".env"))
