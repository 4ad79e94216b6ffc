import io
import os
import sys

import pytest

from engine.core.errors import UserError
from engine.export.encryption import parse_recipients, write_age_zip

PLUGIN_KEY = "age1test1ddjhjjw2aeq"
TAG_KEY = "age1tag1qvrszr0hcfhuz6v6dxstcq53j4x7vgk5ynzzmfxks7jn4skunaxq5nzc0xc"
# The plugin side of the recipient-v1 protocol. It shows a message, and wraps the file key as a constant.
PLUGIN_SCRIPT = """#!/bin/sh
while read -r line && [ "$line" != "-> done" ]; do :; done
printf -- '-> msg\\nSGk\\n-> recipient-stanza 0 test\\nSGk\\n-> done\\n\\n'
cat >/dev/null
"""


def encrypt_for(key):
    file = io.BytesIO()
    write_age_zip(file, lambda archive: archive.add_member("a", b"text"), parse_recipients([key]), False)
    return file.getvalue()


def test_hardware_tag_key_needs_no_plugin():
    assert b"\n-> p256tag " in encrypt_for(TAG_KEY)


@pytest.mark.skipif(sys.platform == "win32", reason="the plugin is a shell script")
def test_installed_plugin_wraps_the_file_key(tmp_path, monkeypatch):
    (plugin_path := tmp_path / "age-plugin-test").write_text(PLUGIN_SCRIPT)
    plugin_path.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert b"\n-> test\nSGk\n" in encrypt_for(PLUGIN_KEY)
    plugin_path.write_text("#!/bin/sh\nexit 1\n")
    with pytest.raises(UserError, match="could not encrypt"):
        encrypt_for(PLUGIN_KEY)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (PLUGIN_KEY, "needs the program age-plugin-test"),
        (PLUGIN_KEY[:-1], "copied whole"),
        ("age1pq1qqqq", "Post-quantum"),
        ("ecdsa-sha2-nistp256 AAAA", "ssh-ed25519"),
    ],
)
def test_unusable_key_is_rejected_with_its_cause(key, message):
    with pytest.raises(UserError, match=message):
        parse_recipients([key])
