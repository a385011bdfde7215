find_package(Boost 1.74 REQUIRED CONFIG)
find_package(inja 3.5 REQUIRED CONFIG)

consilium_library(report PUBLIC consilium_ensemble PRIVATE Boost::headers consilium_text pantor::inja)

# Each file of page/ becomes a string literal that page.cpp includes.
foreach(name report.html report.css report.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  file(READ page/${name} text)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"page(@text@)page\"\n" @ONLY)
endforeach()
target_include_directories(consilium_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
