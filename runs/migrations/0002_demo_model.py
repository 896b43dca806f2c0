from typing import Any

from django.db import migrations


def add_demo(apps: Any, schema_editor: Any) -> None:
    apps.get_model("runs", "ModelConfig").objects.create(name="demo", provider="demo", model="demo")


class Migration(migrations.Migration):
    dependencies = [("runs", "0001_initial")]
    operations = [migrations.RunPython(add_demo, migrations.RunPython.noop)]
