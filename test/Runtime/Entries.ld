/* The entry functions lie where Fixture.h and Updatable.h say that they do. */
ENTRY(call)
SECTIONS {
  .text 0 : {
    *(.call) . = 64; *(.scale) . = 1024; *(.gather) . = 2048; *(.product)
    *(.text .text.* .rodata .rodata.*)
  }
}
