<doxygenlayout version="1.0">
  <navindex>
    <tab type="mainpage" visible="yes" title="Overview"/>
    <tab type="pages" visible="yes" title="Manual" intro="One topic a page."/>
    <tab type="modules" visible="yes" title="Reference" intro="Every type, macro and function, by module."/>
    <tab type="classlist" visible="yes" title="Structs" intro="Options, and what is passed by value."/>
    <tab type="filelist" visible="yes" title="Headers" intro="torchc/torchc.h includes them all."/>
    <tab type="globals" visible="yes" title="Index" intro="Every name, in alphabetical order."/>
  </navindex>

  <!-- A module's rules come before its list of functions. -->
  <group>
    <detaileddescription title="Overview"/>
    <memberdecl>
      <nestedgroups visible="yes" title="Topics"/>
      <functions title=""/>
      <classes visible="yes" title="Structs"/>
      <typedefs title="Types"/>
      <enums title=""/>
      <defines title=""/>
    </memberdecl>
    <memberdef>
      <functions title="Functions"/>
      <typedefs title="Types"/>
      <inlineclasses title="Structs"/>
      <enums title="Enumerations"/>
      <defines title="Macros"/>
    </memberdef>
  </group>
</doxygenlayout>
