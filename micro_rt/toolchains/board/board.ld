/* The memory of QEMU's boards: where the CPU starts, and 16 MiB of RAM. The defaults are those of mps2-an386.
 * QEMU loads every section in place and starts with RAM cleared. A real board must copy .data and clear .bss. */
boot = DEFINED(board_boot) ? board_boot : 0;
ram = DEFINED(board_ram) ? board_ram : 0x21000000;

/* The first MiB stays unused, as the stack's guard. */
board_stack_bottom = ram + 1M;
board_stack_top = board_stack_bottom + 256K;
board_ram_end = ram + 16M;

ENTRY(board_reset)
PHDRS { boot PT_LOAD; code PT_LOAD; data PT_LOAD; tls PT_TLS; }

SECTIONS
{
    .boot boot : { KEEP(*(.boot)) } :boot
    .text board_stack_top : { *(.text .text.*) } :code
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .init_array : { board_constructors = .; KEEP(*(SORT(.init_array.*) .init_array)) board_constructors_end = .; }

    /* A write to a page that holds code makes QEMU translate it again. */
    .data ALIGN(4K) : { *(.data .data.* .sdata .sdata.*) } :data
    .tdata : ALIGN(16) { board_thread_data = .; *(.tdata .tdata.* .tbss .tbss.*) } :data :tls
    .bss ADDR(.tdata) + SIZEOF(.tdata) : { *(.sbss .sbss.* .bss .bss.* COMMON) } :data
    board_heap = ALIGN(16);
    board_free = board_heap + 1M;
}
