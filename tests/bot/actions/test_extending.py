import shutil
import subprocess
import sys
from pathlib import Path

import bot

STICKER = """
from bot.actions.public.reply import Reply

class Sticker(Reply):
    colour: str = "red"

CHANNEL = Sticker
"""
USE = """
from bot.config import Subreddit
from bot.doctor.needs import needs

subreddit = Subreddit(sticker={"enabled": True, "colour": "blue"})
print(subreddit.channels["sticker"].colour, *needs(subreddit))
"""


def test_one_new_file_is_a_public_channel_with_settings_and_needs_of_its_own(tmp_path):
    shutil.copytree(Path(bot.__file__).parent, tmp_path / "bot")
    (tmp_path / "bot/actions/public/sticker.py").write_text(STICKER)
    (tmp_path / "pipeline").symlink_to(Path(bot.__file__).parents[1] / "pipeline")
    done = subprocess.run(
        [sys.executable, "-c", USE], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.stdout == "blue reading sticker\n", done.stderr
