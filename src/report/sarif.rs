//! SARIF 2.1.0, with the parts that GitHub's code scanning asks for.

use serde_json::{Value, json};

use super::catalogue::{self, Page};
use super::{Gap, Located, Report, Site};

/// GitHub refuses a longer description of a rule.
const MAX_DESCRIPTION_CHARACTERS: usize = 1024;

pub(super) fn document(report: &Report) -> Value {
    let rules: Vec<_> = catalogue::pages().map(rule).collect();
    let results: Vec<_> = report.findings.iter().map(result).collect();
    let notifications: Vec<_> = report.skipped.iter().map(notification).collect();
    let mut run = json!({
        "tool": {"driver": {
            "name": "racelint",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": rules,
        }},
        "columnKind": "unicodeCodePoints",
        "invocations": [{
            "executionSuccessful": !report.has_internal_error(),
            "toolExecutionNotifications": notifications,
        }],
    });
    // `json!` copies what it is given, and the results can be many.
    run["results"] = results.into();
    let mut document = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
    });
    document["runs"] = vec![run].into();
    document
}

fn rule(page: Page) -> Value {
    let summary = page.summary().chars().take(MAX_DESCRIPTION_CHARACTERS);
    let summary: String = summary.collect();
    json!({
        "id": page.name,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": summary},
        "help": {"text": page.text, "markdown": page.text},
        "defaultConfiguration": {"enabled": page.on_by_default},
        "properties": {"tags": ["correctness", "concurrency"]},
    })
}

fn result(finding: &Located) -> Value {
    let text = [vec![finding.message.clone()], finding.explanation()].concat();
    let related = finding.related.iter().zip(1..).map(|(site, id)| {
        let mut location = location(site);
        location["id"] = json!(id);
        location
    });
    let mut result = json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(&text.join("\n")),
        "locations": [location(&finding.primary)],
        "relatedLocations": related.collect::<Vec<_>>(),
        "partialFingerprints": {"racelint/v1": finding.fingerprint},
    });
    if !finding.related.is_empty() {
        let sites = finding.related.iter().chain([&finding.primary]);
        let steps: Vec<_> = sites.map(|it| json!({"location": location(it)})).collect();
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps}]}]);
    }
    result
}

fn location(Site { place, label }: &Site) -> Value {
    json!({
        "physicalLocation": {
            "artifactLocation": {"uri": uri(&place.file.in_repository)},
            "region": {
                "startLine": place.line,
                "startColumn": place.column,
                "endLine": place.end_line,
                "endColumn": place.end_column,
            },
        },
        "message": message(label),
    })
}

fn notification(gap: &Gap) -> Value {
    json!({
        "level": if gap.is_internal { "error" } else { "warning" },
        "message": message(&format!("skipped {}:{}: {}", gap.path, gap.line, gap.reason)),
    })
}

/// In a SARIF message `[text](target)` is a link, and `{0}` stands for an argument.
fn message(text: &str) -> Value {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '[' | ']' => escaped.push('\\'),
            '{' | '}' => escaped.push(character),
            _ => {}
        }
        escaped.push(character);
    }
    json!({"text": escaped})
}

fn uri(path: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    percent_encoding::utf8_percent_encode(path, RESERVED).to_string()
}
