//! The parsers written for this project, on near-valid and arbitrary input. `PROPTEST_CASES` makes it a long run.

use std::io::Write;

use gleaner::{
    cli::schedule::Schedule,
    cluster::State,
    inventory::{JsonItems, Piece},
    kinds::{self, ttl::Dialect},
    model::{Kind, Object, Reading, time::Span},
    policy::Selector,
    sweep::archive,
};
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};

/// Text made mostly of a syntax's own tokens, so that much of it gets deep into the parser.
fn made_of(tokens: &'static str) -> impl Strategy<Value = String> {
    let token = select(tokens.split('|').collect::<Vec<_>>()).prop_map(str::to_owned);
    vec(prop_oneof![12 => token, 3 => "[0-9]{1,2}", 1 => "[0-9]{15,22}", 1 => ".{0,3}"], 0..14)
        .prop_map(|parts| parts.concat())
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        made_of("\"|\\|{|}|[|]|items|\n").prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        let key = select(vec!["items", "version", "sightings", "reclaimed", "lastSuccess", "object", "\"", "a"]);
        prop_oneof![vec(inner.clone(), 0..4).prop_map(Value::from), vec((key, inner), 0..4).prop_map(Value::from_iter)]
    })
}

fn with_object<T>(kind: &str, object: &Value, visit: impl FnOnce(&Object) -> T) -> T {
    Object::parse(&object.to_string(), |_, _| Some((Kind::parse(kind), "v1")), visit).unwrap().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_duration_prints_as_one_that_reads_the_same(text in made_of("s|m|h|d|w|ms|.|-|0|1")) {
        if let Ok(span) = text.parse::<Span>() {
            prop_assert_eq!(span.to_string().parse(), Ok(span));
        }
    }

    #[test]
    fn a_ttl_never_expires_before_the_object_was_made(text in made_of("s|m|h|d|w|.|-|+|forever"), created in "20[0-9]{2}") {
        let metadata = json!({"creationTimestamp": format!("{created}-01-01T00:00:00Z"), "annotations": {"gleaner/ttl": text, "janitor/ttl": text}});
        with_object("Pod", &json!({"metadata": metadata}), |object| {
            for dialect in [Dialect::Gleaner, Dialect::KubeJanitor] {
                let reading = kinds::ttl::read(object, &[dialect]);
                assert!(matches!(reading, Reading::BadMark(..)) || matches!(reading, Reading::Expires(at) if Some(at) >= object.metadata.created));
            }
        });
    }

    #[test]
    fn a_selector_without_a_negation_needs_a_label(text in made_of("a|b/c|=|==|!=|!| in | notin |(|)|,| ")) {
        if let Ok(selector) = text.parse::<Selector>() {
            prop_assert!(text.contains('!') || text.contains("notin") || !selector.matches(&Default::default()));
        }
    }

    #[test]
    fn a_schedule_fires_in_the_future(fields in vec(prop_oneof![Just("*".to_owned()), "[1-6]", made_of("*|?|/|-|,|mon|JAN|+")], 5), every in made_of("h|m|s|ns|.|-")) {
        let now = chrono::DateTime::from_timestamp(1_800_000_000, 0).unwrap().with_timezone(&chrono_tz::America::New_York);
        for schedule in [fields.join(" "), format!("@every {every}")].iter().filter_map(|text| text.parse::<Schedule>().ok()) {
            prop_assert!(schedule.after(now).is_none_or(|next| next > now));
        }
    }

    #[test]
    fn a_manager_id_claims_only_the_object_that_it_describes(id in made_of("app|_|__|:|/|,|namespaces|ConfigMap|shop|web|app:/ConfigMap:|shop/web")) {
        let annotations = json!({"argocd.argoproj.io/tracking-id": id, "config.kubernetes.io/depends-on": id});
        let object = json!({"metadata": {"name": "web", "namespace": "shop", "annotations": annotations}, "status": {"inventory": {"entries": [{"id": id}]}}});
        let (facts, _) = with_object("ConfigMap", &object, kinds::describe);
        prop_assert!(facts.claims.is_empty() || id.ends_with(":/ConfigMap:shop/web"));
        let (facts, _) = with_object("Kustomization.kustomize.toolkit.fluxcd.io", &object, kinds::describe);
        prop_assert_eq!(facts.manager.unwrap().declares.len(), usize::from(id.matches('_').count() >= 3));
    }

    #[test]
    fn state_is_read_only_in_its_own_version(mut state in any_json(), version in 0..3u64, cut in 0..400usize) {
        if state.is_object() {
            state["version"] = version.into();
        }
        let text: String = state.to_string().chars().take(cut + 1).collect();
        prop_assert!(State::parse(&text).is_err() || version == 1 && text.len() == state.to_string().len());
    }

    #[test]
    fn a_damaged_archive_gives_an_error_or_is_known_to_be_short(objects in vec(any_json(), 1..6), cut in 0..300usize, flip in proptest::option::of(any::<(usize, u8)>())) {
        let mut file = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        objects.iter().for_each(|object| writeln!(file, "{}", json!({"version": 1, "object": object})).unwrap());
        let mut bytes = file.finish().unwrap();
        if let Some((at, mask)) = flip {
            let at = at % bytes.len();
            bytes[at] ^= mask;
        }
        bytes.truncate(cut + 1);
        let mut read = Vec::new();
        let whole = archive::read_entries("archive", &bytes[..], |entry| {
            read.push(entry.object.get().to_owned());
            Ok(())
        });
        if whole.is_ok_and(|whole| whole) {
            prop_assert_eq!(read, objects.iter().map(Value::to_string).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_list_is_cut_into_exactly_its_items(values in vec(any_json(), 0..4), other in any_json(), size in 1..40usize) {
        let items: Vec<_> = values.iter().map(|value| json!({"a": value})).collect();
        let (text, mut splitter, mut found) = (format!("{:#}", json!({"x": other, "items": items, "y": other})), JsonItems::default(), Vec::new());
        for chunk in text.as_bytes().chunks(size) {
            let keep = |piece: Piece<&str>, _| {
                if let Piece::Item(item) = piece {
                    found.push(serde_json::from_str::<Value>(item).unwrap());
                }
                Ok(())
            };
            splitter.feed(chunk, |_, cause| cause.to_owned(), keep).unwrap();
        }
        prop_assert!(splitter.is_complete());
        prop_assert_eq!(found, items);
    }
}
