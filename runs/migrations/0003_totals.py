import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0002_demo_model"),
    ]

    operations = [
        migrations.DeleteModel("Total"),
        migrations.CreateModel(
            name="Total",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("grain", models.PositiveSmallIntegerField()),
                ("day", models.IntegerField()),
                ("label", models.CharField(blank=True, max_length=80)),
                ("kind", models.CharField(blank=True, max_length=5)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("amount", models.BigIntegerField(default=0)),
                ("calls", models.BigIntegerField(default=0)),
                ("estimated", models.BigIntegerField(default=0)),
                ("cache_saving", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.AddIndex(
            model_name="charge",
            index=models.Index(
                condition=models.Q(("estimated", True)), fields=["created_at"], name="estimates"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", False)), fields=["spent"], name="dearest_runs"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("spent__gt", models.F("budget"))),
                fields=["ended_at", "owner", "label", "model", "spent", "budget"],
                name="runs_over_budget",
            ),
        ),
        migrations.AddField(
            model_name="total",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="total",
            constraint=models.UniqueConstraint(
                fields=("grain", "day", "owner", "label", "kind", "name"), name="one_total_per_stretch"
            ),
        ),
    ]
