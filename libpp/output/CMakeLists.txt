oprofile_library(op_output op_report op_compare PkgConfig::pugixml)
target_link_libraries(op_output PRIVATE absl::strings nlohmann_json::nlohmann_json PkgConfig::zlib)
oprofile_protobuf(op_output viewers/pprof.proto)

# The scripts only declare things until the profile is decoded, so their order does not matter.
file(GLOB_RECURSE page_scripts CONFIGURE_DEPENDS html/script/*.js)
oprofile_embed(op_output kPageScript ${page_scripts})
oprofile_embed(op_output kPageStyle html/style/theme.css html/style/layout.css html/style/grid.css
               html/style/charts.css)
oprofile_embed(op_output kPageMarkup html/page.html)
oprofile_embed(op_output kFlameGraphScript html/script/model/name_search.js pictures/flamegraph.js)
