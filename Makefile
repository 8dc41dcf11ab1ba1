# Builds and installs the fsner program and libfsner. See docs/embedding.md.
#
#   make install PREFIX=/opt/fsner     also takes DESTDIR
#   make dist                          a relocatable tarball in target/
#   make install ENCODER=none          the small build, for log tables
#   make install ENCODER=external      encoders from folders, but none compiled in
#   make install ENCODER=fast          the fast encoder alone, on the CPU; ONNX=yes adds GPUs and any other model
#   make install RUNTIME=fetch         with ONNX Runtime, for fp32 and ONNX files
#   make gpu-check                     an archive that checks a GPU; see docs/gpu.md
#   make gpu-stand-in                  the real CUDA provider over stand-ins for NVIDIA's libraries; it needs no GPU

PREFIX ?= /usr/local
ENCODER ?= builtin
profile-none := small
profile-fast := tiny
# The library's. The program is built as `release`, unless this is `dev`.
PROFILE ?= $(or $(profile-$(ENCODER)),lto)
CARGO ?= cargo
OBJCOPY ?= objcopy
CARGO_TARGET_DIR ?= target
# For another processor or C library, set TARGET, CC and OBJCOPY.
TARGET ?=
# The file of ONNX Runtime to install, or `fetch`.
RUNTIME ?=
# With `no`, the code that would load ONNX Runtime is left out too. It has no build for musl or 32-bit Arm.
needs-onnx := $(RUNTIME)$(filter gpu-%,$(MAKECMDGOALS))$(filter-out fast,$(ENCODER))
ONNX ?= $(if $(findstring musl,$(TARGET))$(findstring armv7,$(TARGET)),no,$(if $(needs-onnx),yes,no))
# For gpu-check. SM, such as 90, keeps the kernels of one generation only. GPU_RUNTIME is a folder to pack as the runtime.
CUDA ?= 13
SM ?=
GPU_RUNTIME ?=
CHECK_LINES ?= 1500
# For gpu-stand-in: the releases of onnxruntime-gpu to run.
GPU_VERSIONS ?= 1.26.0 1.27.0

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
SONAME := libfsner.so.1
PROGRAM_PROFILE := $(if $(filter dev,$(PROFILE)),dev,release)
built = $(CARGO_TARGET_DIR)/$(if $(TARGET),$(TARGET)/)$(patsubst dev,debug,$(1))
BUILT := $(call built,$(PROFILE))
OUT := $(BUILT)/make-$(ENCODER)$(if $(filter no,$(ONNX)),-no-onnx)
# Rust links musl statically, so such a target gets no shared library.
IS_STATIC := $(findstring musl,$(TARGET))
DIST := fsner-$(VERSION)-$(if $(TARGET),$(firstword $(subst -, ,$(TARGET))),$(shell uname -m))-linux$(if $(IS_STATIC),-musl)$(if $(filter builtin,$(ENCODER)),,-$(ENCODER))
# Not every shell expands the ~ in PREFIX=~/x, and make's own abspath splits a path at its spaces.
FULL_PREFIX := $(shell prefix='$(PREFIX)/' && realpath -ms -- "$$(echo "$$prefix" | sed "s|^~/|$$HOME/|")")
ROOT = $(DESTDIR)$(FULL_PREFIX)

features-builtin := builtin-best builtin-fast builtin-tables
features-fast := builtin-fast
features-external := all-tokenizers
ifeq ($(filter builtin fast external none,$(ENCODER)),)
$(error ENCODER is "$(ENCODER)", and must be builtin, fast, external or none)
endif
FEATURES := $(features-$(ENCODER))$(if $(features-$(ENCODER)),$(if $(filter no,$(ONNX)),, onnx))
# The first release's encoder is installed as a folder, whose name ends in the start of its fingerprint.
EN_1 := $(wildcard bindings/python/python/fsner/encoders/fsner-en-1-*)
PROGRAM_FEATURES := --no-default-features --features '$(if $(FEATURES),cli serve nats $(FEATURES),cli)'
BUILD := $(CARGO) build --locked $(if $(TARGET),--target $(TARGET))
SOURCES := Makefile Cargo.toml Cargo.lock build.rs bindings/Cargo.toml $(shell find src kernels bindings/src models tables -type f)
# Packed relocations save 0.3 to 0.6 MB. A C library that can load them defines DT_RELR.
PACKED = $(if $(filter tiny small lto,$(PROFILE)),$(shell $(CC) -dM -E -include elf.h - </dev/null | grep -qw DT_RELR && echo -Wl,-z,pack-relative-relocs))
RUNTIME_FILE := $(if $(filter fetch,$(RUNTIME)),$(OUT)/runtime/libonnxruntime.so.1,$(RUNTIME))
VERSIONED := sed 's/@VERSION@/$(VERSION)/'

# Installs what the command $(1) prints as the file $(2), for all to read whatever the umask.
install-output = install -D -m644 /dev/null "$(ROOT)/$(2)" && $(1) > "$(ROOT)/$(2)"

.PHONY: all library install install-library dist gpu-check gpu-stand-in
.DELETE_ON_ERROR:
.NOTPARALLEL:

all: $(OUT)/fsner library $(OUT)/CRATES.txt $(if $(filter fetch,$(RUNTIME)),$(OUT)/runtime)
library: $(OUT)/$(if $(IS_STATIC),fsner.o,$(SONAME))

$(OUT)/fsner: $(SOURCES)
	$(BUILD) --profile $(PROGRAM_PROFILE) -p fsner --bin fsner $(PROGRAM_FEATURES)
	install -D $(call built,$(PROGRAM_PROFILE))/fsner $@

# Built alone, the library gets none of the program's features. Rust's archive exposes its standard library, so it is
# linked into one object that shows only fsner_*. With musl, it brings its own unwinder.
$(OUT)/fsner.o: $(SOURCES)
	$(BUILD) --profile $(PROFILE) -p fsner-c --no-default-features --features '$(FEATURES)'
	mkdir -p $(OUT)
	$(CC) -r -nostdlib -Wl,--gc-sections,--force-group-allocation -o $@ \
	    $$(grep -oE '\bfsner_[a-z_]+\(' bindings/include/fsner.h | sed 's/(//; s/^/-Wl,--require-defined=/') $(BUILT)/libfsner_c.a \
	    $(if $(IS_STATIC),"$$(rustc --print target-libdir --target $(TARGET))/self-contained/libunwind.a")
	$(OBJCOPY) --wildcard --keep-global-symbol='fsner_*' --remove-section=.llvmbc --remove-section=.llvmcmd --strip-unneeded $@

# It is never unloaded: threads that have called it hold destructors of its own.
$(OUT)/$(SONAME): $(OUT)/fsner.o
	$(CC) -shared -s -Wl,-soname,$(SONAME),-z,nodelete,-z,defs,-z,relro,-z,now,--gc-sections $(PACKED) $(LDFLAGS) -o $@ $< -lpthread -ldl -lm

$(OUT)/CRATES.txt: Cargo.lock
	mkdir -p $(OUT)
	bindings/packaging/licences.sh $(PROGRAM_FEATURES) > $@

# The program finds the runtime, or fetches it. Its licences lie beside it.
$(OUT)/runtime: | $(OUT)/fsner
	$(if $(TARGET),$(error With TARGET, set RUNTIME to that processor's libonnxruntime; see docs/embedding.md))
	runtime="$$($(OUT)/fsner runtime)" && mkdir -p $@.new && cp "$$runtime" $@.new/libonnxruntime.so.1 && \
	for notice in LICENSE ThirdPartyNotices.txt; do [ ! -f "$${runtime%/*}/$$notice" ] || cp "$${runtime%/*}/$$notice" $@.new; done
	mv $@.new $@

install-library: library
	install -Dm644 -t "$(ROOT)/include" bindings/include/fsner.h bindings/include/fsner.hpp
	install -d "$(ROOT)/lib"
ifeq ($(IS_STATIC),)
	install -Dm755 $(OUT)/$(SONAME) "$(ROOT)/lib/$(SONAME)"
	ln -sf $(SONAME) "$(ROOT)/lib/libfsner.so"
endif
ifeq ($(ENCODER),builtin)
	install -Dm644 -t "$(ROOT)/lib/fsner/encoders/$(notdir $(EN_1))" $(EN_1)/*
endif
# The static library is told where the encoders' folders and the runtime will be.
	scratch="$$(mktemp -d)" && trap 'rm -r "$$scratch"' EXIT && \
	printf %s "$(FULL_PREFIX)/lib/fsner" > "$$scratch/folder" && truncate -s 1024 "$$scratch/folder" && \
	$(OBJCOPY) $(if $(FEATURES),--update-section fsner_installed_folder="$$scratch/folder") $(OUT)/fsner.o "$$scratch/fsner.o" && \
	$(AR) rcsD "$$scratch/libfsner.a" "$$scratch/fsner.o" && install -m644 "$$scratch/libfsner.a" "$(ROOT)/lib"
	install -Dm644 -t "$(ROOT)/lib/cmake/fsner" bindings/packaging/fsnerConfig.cmake
	$(call install-output,$(VERSIONED) bindings/packaging/fsner.pc.in,lib/pkgconfig/fsner.pc)
	$(call install-output,$(VERSIONED) bindings/packaging/fsnerConfigVersion.cmake.in,lib/cmake/fsner/fsnerConfigVersion.cmake)

install: all install-library
	install -Dm755 $(OUT)/fsner "$(ROOT)/bin/fsner"
ifeq ($(TARGET),)
	$(call install-output,$(OUT)/fsner man,share/man/man1/fsner.1)
	$(call install-output,$(OUT)/fsner completions bash,share/bash-completion/completions/fsner)
	$(call install-output,$(OUT)/fsner completions zsh,share/zsh/site-functions/_fsner)
	$(call install-output,$(OUT)/fsner completions fish,share/fish/vendor_completions.d/fsner.fish)
endif
	install -Dm644 -t "$(ROOT)/share/doc/fsner" README.md CHANGELOG.md CONTRIBUTING.md LICENSE-APACHE LICENSE-MIT $(OUT)/CRATES.txt
	install -Dm644 -t "$(ROOT)/share/doc/fsner/docs" docs/*.*
	install -Dm644 -t "$(ROOT)/share/doc/fsner/examples" examples/*.*
	install -Dm644 -t "$(ROOT)/share/doc/fsner/samples" bindings/samples/*.*
ifneq ($(filter builtin fast,$(ENCODER)),)
	install -Dm644 -t "$(ROOT)/share/doc/fsner/models" models/README.md
	install -Dm644 -t "$(ROOT)/share/doc/fsner/tables" tables/README.md
endif
ifneq ($(RUNTIME),)
	install -Dm755 "$(RUNTIME_FILE)" "$(ROOT)/lib/fsner/libonnxruntime.so.1"
	for notice in LICENSE ThirdPartyNotices.txt; do from="$$(dirname "$(RUNTIME_FILE)")/$$notice"; \
	    [ ! -f "$$from" ] || install -Dm644 -t "$(ROOT)/share/doc/fsner/onnxruntime" "$$from"; done
endif

dist:
	rm -rf $(OUT)/dist
	$(MAKE) install DESTDIR=$(OUT)/dist PREFIX=/opt/$(DIST)
ifneq ($(RUNTIME),)
	@test -f $(OUT)/dist/opt/$(DIST)/share/doc/fsner/onnxruntime/LICENSE || \
	    { echo "ONNX Runtime's LICENSE and ThirdPartyNotices.txt must lie beside its library" >&2; exit 1; }
endif
	tar -C $(OUT)/dist/opt --owner=0 --group=0 --sort=name -czf $(CARGO_TARGET_DIR)/$(DIST).tar.gz $(DIST)
	@echo "Wrote $(CARGO_TARGET_DIR)/$(DIST).tar.gz"

gpu-check: $(OUT)/fsner
	runtime='$(GPU_RUNTIME)' && if [ -z "$$runtime" ]; then runtime="$$($< runtime --gpu --cuda $(CUDA))" && runtime="$${runtime%/*}"; fi && \
	gpu-check/pack.sh $< "$$runtime" $(CARGO_TARGET_DIR)/fsner-gpu-check.tar.$(if $(SM),xz,gz) $(CHECK_LINES) \
	    '$(if $(filter fast,$(ENCODER)),fast,accurate fast)' $(SM)

gpu-stand-in: $(OUT)/fsner
	gpu-check/stand-in/check.py $< $(CARGO_TARGET_DIR)/gpu-stand-in $(GPU_VERSIONS)
