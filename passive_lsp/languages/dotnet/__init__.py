"""C# and F#, which `dotnet build` checks."""

from passive_lsp.command.driver import Command, Driver
from passive_lsp.language import Language
from passive_lsp.languages.dotnet.driver import DotnetDriver


class Dotnet(Language):
    def driver(self, command: Command) -> Driver:
        return DotnetDriver(command)
