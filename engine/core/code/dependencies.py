"""Which files say what a project depends on."""

import re
from fnmatch import translate

_NAMES = """
    pyproject.toml setup.py setup.cfg Pipfile Pipfile.lock poetry.lock pdm.lock uv.lock pylock*.toml
    requirements*.txt requirements*.in *-requirements.txt *_requirements.txt constraints*.txt
    environment.yml environment.yaml conda-lock.yml pixi.toml pixi.lock
    package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml
    bun.lock bun.lockb deno.json deno.lock
    Cargo.toml Cargo.lock go.mod go.sum go.work Gemfile Gemfile.lock *.gemspec composer.json composer.lock
    pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts libs.versions.toml
    gradle.lockfile build.sbt deps.edn project.clj
    *.csproj *.fsproj packages.config packages.lock.json Directory.Packages.props
    mix.exs mix.lock rebar.config pubspec.yaml pubspec.lock Package.swift Package.resolved Podfile
    Podfile.lock conanfile.txt conanfile.py vcpkg.json *.cabal stack.yaml cpanfile renv.lock
"""
DEPENDENCY_FILE = re.compile("|".join(map(translate, _NAMES.split())))


def is_dependency_file(path: str) -> bool:
    """Whether a change to this file, at any depth, may change what a package manager installs."""
    *folders, name = path.split("/")
    if folders[-1:] == ["requirements"] and name.endswith((".txt", ".in")):
        return True
    return bool(DEPENDENCY_FILE.match(name))
