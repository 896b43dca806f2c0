from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0004_upload_warning"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="run",
            name="dearest_runs",
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["owner", "status"], name="runs_by_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["owner", "label"], name="runs_by_label"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("needs_decision", True)),
                fields=["owner"],
                name="runs_waiting",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", False)),
                fields=["spent", "owner", "label", "created_at", "ended_at"],
                name="dearest_runs",
            ),
        ),
        migrations.AddIndex(
            model_name="total",
            index=models.Index(
                condition=models.Q(("grain__lte", 96)),
                fields=["grain", "day", "owner", "label", "amount"],
                name="amounts_by_time",
            ),
        ),
    ]
