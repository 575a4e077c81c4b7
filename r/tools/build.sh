# Leaves libergode_r.a in src, where it is run. It takes a Rust target, or
# builds for this machine. ERGODE_R_LIBRARY may name one that is built already.
set -e

if [ -n "${ERGODE_R_LIBRARY:-}" ]; then
  cp "$ERGODE_R_LIBRARY" libergode_r.a
  exit
fi

PATH="$PATH:$HOME/.cargo/bin"
if ! cargo --version || ! rustc --version; then
  echo "Installing ergode needs Rust 1.95 or later, from https://rustup.rs." >&2
  exit 1
fi

# A source package has the workspace as an archive, which `cleanup` made.
if [ -f ../tools/rust.tar ]; then
  workspace=workspace
  mkdir -p workspace
  (cd workspace && tar -xf ../../tools/rust.tar)
elif [ -f ../../crates/ergode-r/Cargo.toml ]; then
  workspace=../..
else
  echo "This package lacks its Rust code. Install it from a checkout, with R CMD INSTALL r." >&2
  exit 1
fi

built=${CARGO_TARGET_DIR:-cargo}
cargo build --release --locked --package ergode-r \
  --manifest-path "$workspace/Cargo.toml" --target-dir "$built" ${1:+--target "$1"}
cp "$built/${1:-.}/release/libergode_r.a" .
