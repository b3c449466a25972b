# Stand-ins for Vivado's commands. Each prints its name and words on a line, with tabs between,
# and returns the number of that line as an object.

namespace eval ipx {}
set calls 0
foreach command {
    create_project add_files current_fileset update_compile_order set_property close_project
    package_xo ipx::package_project ipx::current_core ipx::associate_bus_interfaces
    ipx::get_bus_interfaces ipx::add_bus_parameter ipx::add_memory_map ipx::add_address_block
    ipx::add_register ipx::add_register_parameter ipx::create_xgui_files ipx::update_checksums
    ipx::check_integrity ipx::save_core
} {
    interp alias {} $command {} record $command
}

proc record {command args} {
    if {$command eq "add_files"} {
        set args [lindex $args end]
    }
    puts [join [list $command {*}$args] \t]
    return [expr {[incr ::calls] - 1}]
}

set argv [lassign $argv script]
source $script
