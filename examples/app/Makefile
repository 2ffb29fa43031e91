# Builds out/classify, with its model inside, and a section for it. It needs GNU Make 4.3.
PKG_CONFIG ?= pkg-config
INLAY_BIN ?= $(shell $(PKG_CONFIG) --variable=bindir inlay)
INLAY_FLAGS := $(shell $(PKG_CONFIG) --cflags --libs inlay)
INLAY_LIB := $(shell $(PKG_CONFIG) --variable=libdir inlay)

all: out/classify out/tuned.section

out/classifier.inlay out/classifier.o out/classifier.h &: classifier.onnx classifier.rsp \
    $(INLAY_BIN)/inlay-compile | out
	$(INLAY_BIN)/inlay-compile $< @classifier.rsp -o out/classifier.inlay \
	  --object out/classifier.o --header out/classifier.h --depfile out/classifier.d

out/tuned.section: out/classifier.inlay tuned.npz $(INLAY_BIN)/inlay-section
	$(INLAY_BIN)/inlay-section make $< --from tuned.npz -o $@ --depfile out/tuned.d

out/classify: classify.c out/classifier.o out/classifier.h
	$(CC) $(CFLAGS) -Iout $< out/classifier.o $(INLAY_FLAGS) -Wl,-rpath,$(INLAY_LIB) -o $@

out:
	mkdir $@

-include out/classifier.d out/tuned.d
.PHONY: all
