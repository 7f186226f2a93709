from typing import Any

from django.core.management import CommandParser

from apps.accounts import tokens
from apps.accounts.models import Role
from apps.common import commands


class Command(commands.Command):
    help = "Print a new API token. Revoke it in the admin site."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the program or device that will use it")
        parser.add_argument("--role", required=True, type=str.lower, choices=Role.values)

    def handle(self, *args: Any, name: str, role: str, **options: Any) -> None:
        self.stdout.write(tokens.issue(name, role)[1])
