# shellcheck shell=bash
# conda-forge's build of py-spy, for the tests and the release. Source it at the project's root.

PY_SPY=$PWD/target/py-spy

install_py_spy() {
  [[ -x $PY_SPY/bin/py-spy ]] ||
    micromamba create -q -y -p "$PY_SPY" --override-channels -c conda-forge \
      py-spy=0.4.2 libunwind=1.8.3
}

# bundle_py_spy DIRECTORY: the program, the libraries that it finds beside itself, and the licences.
bundle_py_spy() {
  local package unpacked
  install_py_spy
  install -D -t "$1/bin" "$PY_SPY/bin/py-spy"
  install -D -m 644 -t "$1/lib" "$PY_SPY"/lib/libunwind{.so.8,-ptrace.so.0,-"$(uname -m)".so.8}
  for package in py-spy libunwind; do
    unpacked=$(jq -r .extracted_package_dir "$PY_SPY/conda-meta/$package"-[0-9]*.json)
    install -D -m 644 -t "$1/licenses/$package" "$unpacked"/info/licenses/*
  done
  "$1/bin/py-spy" --version >/dev/null
}
