# Python and ngspice. The Python packages are listed in pyproject.toml: `make` installs them, or
# run `pip install -e ".[dev]"` inside this environment.
name: analogdx
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - ngspice-lib=41
  - pip
