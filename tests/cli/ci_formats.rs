//! The formats for CI, with the project in a subfolder of its repository.

use crate::common::{LOST_UPDATE, Run, Tree, assert_contains, racelint, text};

const PATH: &str = "services/shop/src/lib.rs";

fn repository() -> Tree {
    let tree = Tree::new(&[(".git/HEAD", "")]);
    tree.add_package("services/shop", LOST_UPDATE);
    tree
}

#[test]
fn inside_github_actions_the_default_annotates_and_adds_to_the_summary() {
    let tree = repository();
    tree.write("summary.md", "An earlier step.\n");
    let mut command = racelint(&tree.root.join("services/shop"));
    command
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_STEP_SUMMARY", tree.root.join("summary.md"));
    let run = Run::of(&mut command);
    assert!(
        run.stdout
            .starts_with(&format!("::error file={PATH},line=3,endLine=3,col=5,")),
        "{run:?}"
    );
    let summary = tree.read("summary.md");
    assert!(summary.starts_with("An earlier step.\n## racelint"));
    assert_contains(
        &summary,
        &format!("| error | read-modify-write | {PATH}:3 |"),
    );

    assert_eq!(
        Run::of(command.args(["--format", "json"])).findings().len(),
        1
    );
    assert_eq!(tree.read("summary.md"), summary);
}

#[test]
fn sarif_has_what_code_scanning_needs() {
    let sarif = repository()
        .run_in("services/shop", &["--format", "sarif"])
        .json();
    let run = &sarif["runs"][0];
    let result = &run["results"][0];
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], PATH);
    assert_eq!(location["region"]["startLine"], 3);
    assert_eq!(
        result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"],
        2
    );
    assert!(result["codeFlows"][0]["threadFlows"][0]["locations"][1].is_object());
    assert_eq!(
        text(&result["partialFingerprints"]["racelint/v1"]).len(),
        16
    );

    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert!(rules.iter().any(|rule| rule["id"] == result["ruleId"]));
    for rule in rules {
        for part in ["shortDescription", "fullDescription", "help"] {
            assert!(!text(&rule[part]["text"]).is_empty(), "{rule}");
        }
    }
}

#[test]
fn the_gitlab_report_is_the_same_from_any_folder() {
    let tree = repository();
    let issues = tree.run_in("services/shop", &["--format", "gitlab"]).json();
    assert_eq!(issues, tree.run(&["--format", "gitlab"]).json());
    let issue = &issues[0];
    assert_eq!(issue["check_name"], "read-modify-write");
    assert_eq!(issue["severity"], "critical");
    assert_eq!(issue["location"]["path"], PATH);
    assert_eq!(issue["location"]["lines"]["begin"], 3);
    assert!(!text(&issue["description"]).is_empty() && !text(&issue["fingerprint"]).is_empty());
}
