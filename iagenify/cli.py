"""The `iagenify` command. Each subcommand imports only what it needs, and a fixable fault is one line."""

import socket
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from iagenify.errors import SetupError
from iagenify.folder import DataFolder
from iagenify.launcher import address, startup

if TYPE_CHECKING:
    from runs.models import User


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SetupError as error:
            raise click.ClickException(str(error)) from error


def with_address(command: Callable[..., None]) -> Callable[..., None]:
    host = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
    port = click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
    return host(port(command))


with_user = click.option(
    "--user", "name", default="admin", show_default=True, help="A new name is created, as a member."
)


@click.group(cls=Commands)
@click.version_option(package_name="iagenify")
def main() -> None:
    """Run AI agents under a credit budget."""


@main.command()
@with_address
def serve(host: str, port: int) -> None:
    """Start the dashboard: broker, worker and web server."""
    from iagenify.launcher import supervisor

    supervisor.serve(DataFolder.open(), host, port)


@main.command()
@with_address
@click.option("--fd", type=int, hidden=True, help="The listening socket that `serve` hands down.")
def web(host: str, port: int, fd: int | None) -> None:
    """Start a web server alone. It needs REDIS_URL."""
    listener = address.listen(host, port) if fd is None else socket.socket(fileno=fd)
    from iagenify.launcher import web

    web.run(listener, offer_link=fd is not None)


@main.command()
def worker() -> None:
    """Start a worker alone. It needs REDIS_URL."""
    from iagenify.launcher import worker

    worker.run()


@main.command()
@with_user
def login_link(name: str) -> None:
    """Print a link that signs in once."""
    user = _user(name)
    from django.conf import settings

    from runs import accounts

    click.echo(settings.PUBLIC_URL + accounts.login_path(user))


@main.command()
@with_user
def api_key(name: str) -> None:
    """Print a new API key."""
    user = _user(name)
    from runs import accounts

    click.echo(accounts.new_api_key(user, "Command line"))


@main.command()
def audit() -> None:
    """Check the ledger; exit 0 only if it is sound."""
    startup.open_database()
    from runs.audit import audit

    violations = audit()
    for violation in violations:
        click.echo(violation)
    if violations:
        raise click.ClickException(f"The ledger is not sound. Violations: {len(violations)}.")
    click.echo(f"The ledger of {DataFolder.open().path} is sound.")


@main.command()
@click.argument("file", type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
def backup(file: Path) -> None:
    """Copy the database and the data folder into FILE, a .tar.gz."""
    from iagenify import backups

    backups.write(DataFolder.open(), file)
    click.echo(f"Wrote {file}. It can unlock your provider keys, so keep it private.")


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Unpack a backup into an empty data folder."""
    from iagenify import backups

    folder = DataFolder.open()
    backups.restore(folder, file)
    click.echo(f"Restored into {folder.path}.")


def _user(name: str) -> "User":
    startup.open_database()
    from runs import accounts
    from runs.notices import BadValue

    try:
        user, created = accounts.ensure_user(name)
    except BadValue as error:
        raise click.BadParameter(str(error), param_hint="--user") from error
    if not user.is_active:
        raise click.ClickException(f"The user {user.username} is disabled. An administrator can enable them.")
    if created:
        role = "the administrator" if user.is_staff else "a member"
        click.echo(f"Created the user {user.username}, {role}.")
    return user
