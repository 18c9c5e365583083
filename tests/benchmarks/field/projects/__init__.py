"""The projects, each as its authors released it."""

from tests.benchmarks.field.projects import native, python, web

PROJECTS = [*python.PROJECTS, *web.PROJECTS, *native.PROJECTS]
