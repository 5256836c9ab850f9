//! Imports form no cycle: a module imports only from earlier layers by their real paths, and likewise its files.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

/// The modules, in the order of the table in the architecture document.
fn read_layers() -> Vec<String> {
    let document = fs::read_to_string("docs/architecture.md").unwrap();
    let section = document.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    let parse_row = |row: &str| Some(row.strip_prefix("| `")?.split_once('`')?.0.to_owned());
    section.lines().filter_map(parse_row).collect()
}

fn list_source_files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| list_source_files(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension == "rs") => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}

fn get_module_path(file: &Path) -> Vec<String> {
    let path = file.strip_prefix("src").unwrap().with_extension("");
    path.iter().map(|segment| segment.to_str().unwrap().to_owned()).filter(|segment| segment != "mod").collect()
}

/// A file's text without its comments and unit tests.
fn read_code(file: &Path) -> String {
    let source = fs::read_to_string(file).unwrap();
    source.lines().take_while(|&line| line != "mod tests {").filter(|line| !line.trim().starts_with("//")).collect()
}

/// The segment that follows `prefix` in each path, also within braces.
fn list_names_after(code: &str, prefix: &str) -> Vec<String> {
    let get_name = |path: &str| path.trim_start().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    let mut names: Vec<String> = Vec::new();
    for rest in code.split(prefix).skip(1) {
        names.push(get_name(rest));
        let mut brace_depth = 0;
        for (index, character) in rest.char_indices() {
            brace_depth += i32::from(character == '{') - i32::from(character == '}');
            match (brace_depth, character) {
                (..=0, _) => break,
                (1, '{' | ',') => names.push(get_name(&rest[index + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// The names that `file` imports from the module at `ancestor`.
fn list_imports(file: &Path, ancestor: &[String]) -> Vec<String> {
    let code = read_code(file);
    let absolute: String = ancestor.iter().map(|segment| format!("{segment}::")).collect();
    let relative = "super::".repeat(get_module_path(file).len() - ancestor.len());
    let prefixes = [format!("crate::{absolute}"), relative].into_iter();
    // Within `crate::{...}`, a path starts with the module's own name.
    let prefixes = prefixes.chain(ancestor.last().map(|_| format!(" {absolute}")));
    prefixes.flat_map(|prefix| list_names_after(&code, &prefix)).collect()
}

#[test]
fn names_are_found_in_every_form_of_path() {
    let code = "use crate::{    a::{X, y},    Job,}; fn f() { crate::b::g(c, d) }";
    assert_eq!(list_names_after(code, "crate::"), ["a", "Job", "b"]);
}

#[test]
fn modules_import_only_from_earlier_layers() {
    let layers = read_layers();
    let mut violations = Vec::new();
    for file in list_source_files(Path::new("src")) {
        let module = &get_module_path(&file)[0];
        if ["lib", "main", "build"].contains(&module.as_str()) {
            continue;
        }
        let layer = layers.iter().position(|layer| layer == module);
        let layer = layer.unwrap_or_else(|| panic!("docs/architecture.md does not list the module {module}"));
        let upward_names = list_imports(&file, &[]).into_iter().filter(|name| !layers[..=layer].contains(name));
        violations.extend(upward_names.map(|name| format!("{} imports crate::{name}", file.display())));
    }
    assert_eq!(violations, [""; 0]);
}

/// For each child of the module in `mod_file`, the other children that it imports from.
fn build_import_graph(mod_file: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let parent = get_module_path(mod_file);
    let files = list_source_files(mod_file.parent().unwrap());
    let children = files.iter().filter_map(|file| Some((get_module_path(file).get(parent.len())?.clone(), file)));
    let code = read_code(mod_file);
    let mut owners = BTreeMap::new();
    for (child, _) in children.clone() {
        let names = list_names_after(&code, &format!("use {child}::")).into_iter().chain([child.clone()]);
        owners.extend(names.map(|name| (name, child.clone())));
    }
    let mut graph = BTreeMap::<_, BTreeSet<_>>::new();
    for (child, file) in children {
        let imported = list_imports(file, &parent).into_iter().filter_map(|name| owners.get(&name).cloned());
        graph.entry(child.clone()).or_default().extend(imported.filter(|owner| *owner != child));
    }
    graph
}

#[test]
fn the_files_of_an_engine_module_form_no_cycle() {
    let engine_layers: Vec<_> = read_layers().into_iter().skip_while(|layer| layer != "error").collect();
    let files = engine_layers.iter().flat_map(|layer| list_source_files(&Path::new("src").join(layer)));
    let mod_files: Vec<_> = files.filter(|file| file.ends_with("mod.rs")).collect();
    assert_ne!(mod_files.len(), 0);
    for mod_file in mod_files {
        let mut graph = build_import_graph(&mod_file);
        while let Some(leaf) = graph.keys().find(|&child| graph[child].iter().all(|name| !graph.contains_key(name))) {
            graph.remove(&leaf.clone());
        }
        assert!(graph.is_empty(), "the children of {} have a cycle among {graph:?}", mod_file.display());
    }
}
