/* The entry functions lie where Fixture.h says that they do. */
ENTRY(call)
SECTIONS {
  .text 0 : { *(.call) . = 64; *(.scale) *(.text .text.* .rodata .rodata.*) }
}
