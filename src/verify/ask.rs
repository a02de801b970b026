//! Takes the keys in turn, politely, and weighs a refusal.
//!
//! Each issuer gets one request at a time, and several issuers are asked at once.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::checks::{KnownReply, host_of};
use super::choose::Inquiry;
use super::https::Transport;
use super::reply::Reply;
use crate::model::{Status, Text};

const MAX_ISSUERS_AT_ONCE: usize = 8;
/// GitHub and others lock an address out after a run of bad keys, and do not say how many. A later run goes on.
const MAX_REFUSALS: usize = 8;
/// A host that could not be reached this often in a row is not waited for again.
const MAX_FAILURES: usize = 2;
/// A host that asks for a longer pause gets no more in this run.
const MAX_PAUSE: Duration = Duration::from_secs(10);

pub struct IssuerAnswer {
    pub status: Status,
    pub reason: String,
    /// A key that was held back has no news, and what was known of it still stands.
    pub was_sent: bool,
    /// The host has said that it does not know the key, so another may.
    is_stranger: bool,
    pub live_at: Option<Text>,
    /// These three are the issuer's text, and not yet masked.
    pub owner: Option<String>,
    pub scopes: Option<String>,
    pub expires: Option<String>,
}

impl IssuerAnswer {
    fn new(status: Status, reason: String) -> Self {
        Self {
            status,
            reason,
            was_sent: true,
            is_stranger: false,
            live_at: None,
            owner: None,
            scopes: None,
            expires: None,
        }
    }
}

/// An answer for each inquiry, in their order. `on_answer` is called as each one comes.
pub fn ask_all(
    transport: &dyn Transport,
    inquiries: &[&Inquiry],
    on_answer: &(dyn Fn() + Sync),
) -> Vec<IssuerAnswer> {
    let mut by_issuer = BTreeMap::<&str, Vec<usize>>::new();
    for (number, inquiry) in inquiries.iter().enumerate() {
        by_issuer.entry(&inquiry.check.issuer).or_default().push(number);
    }
    let (to_do, queue) = crossbeam_channel::unbounded();
    for numbers in by_issuer.into_values() {
        let _ = to_do.send(numbers);
    }
    drop(to_do);
    let (done, answers) = crossbeam_channel::unbounded();
    std::thread::scope(|scope| {
        for _ in 0..MAX_ISSUERS_AT_ONCE {
            scope.spawn(|| {
                let mut session = IssuerSession { transport, hosts: HashMap::new() };
                for number in queue.iter().flatten() {
                    let _ = done.send((number, session.ask(inquiries[number])));
                    on_answer();
                }
            });
        }
    });
    BTreeMap::from_iter(answers.try_iter()).into_values().collect()
}

struct IssuerSession<'a> {
    transport: &'a dyn Transport,
    hosts: HashMap<String, HostState>,
}

#[derive(Default)]
struct HostState {
    refusals: usize,
    failures: usize,
    /// What it last asked for with `Retry-After`.
    pause: Duration,
}

impl HostState {
    fn why_closed(&self) -> Option<&'static str> {
        if self.pause > MAX_PAUSE {
            Some("asked for a pause")
        } else if self.refusals >= MAX_REFUSALS {
            Some("has refused many keys, and more could lock you out")
        } else if self.failures >= MAX_FAILURES {
            Some("could not be reached")
        } else {
            None
        }
    }
}

impl IssuerSession<'_> {
    /// A key is dead only if every one of its hosts refuses it, or one that knows it does.
    ///
    /// It goes on to the next host only after a refusal. A company's server that is out of reach may well know the
    /// key, and then the public service must not see it.
    fn ask(&mut self, inquiry: &Inquiry) -> IssuerAnswer {
        let mut answers: Vec<IssuerAnswer> = Vec::new();
        for base in &inquiry.bases {
            let answer = self.ask_host(inquiry, base);
            if !answer.is_stranger {
                return answer;
            }
            answers.push(answer);
        }
        let doubt = answers.iter().position(|answer| answer.status == Status::Unknown);
        answers.swap_remove(doubt.unwrap_or(0))
    }

    fn ask_host(&mut self, inquiry: &Inquiry, base: &Text) -> IssuerAnswer {
        let host = host_of(base);
        let state = self.hosts.entry(host.to_owned()).or_default();
        if let Some(why) = state.why_closed() {
            let reason = format!("not tried, because {host} {why}: run this again later");
            return IssuerAnswer { was_sent: false, ..IssuerAnswer::new(Status::Unknown, reason) };
        }
        std::thread::sleep(std::mem::take(&mut state.pause));
        let reply = match self.transport.send(&inquiry.request(base)) {
            Ok(reply) => reply,
            Err(why) => {
                state.failures += 1;
                return IssuerAnswer::new(Status::Unknown, format!("no answer from {host}: {why}"));
            }
        };
        let known = reply.recognise(inquiry.check);
        let answer = match known {
            Some(known) => weigh(inquiry, base, &reply, known),
            None => IssuerAnswer::new(Status::Unknown, format!("{host} sent {}", reply.why_unknown())),
        };
        let is_live = answer.status == Status::Live;
        state.failures = 0;
        state.refusals += usize::from(!is_live);
        state.pause = reply.pause().unwrap_or_default();
        let is_stranger = match known {
            Some(known) => known.means == Status::Dead && !known.is_certain,
            None => reply.is_unauthorised(),
        };
        IssuerAnswer { is_stranger, ..answer }
    }
}

fn weigh(inquiry: &Inquiry, base: &Text, reply: &Reply, known: &KnownReply) -> IssuerAnswer {
    let (check, host) = (inquiry.check, host_of(base));
    let why = known.why.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
    let is_proved = known.is_certain || inquiry.was_live_at.is_some();
    let doubt = match (known.means, inquiry.doubt, inquiry.other_issuers()) {
        (Status::Live, ..) => {
            return IssuerAnswer {
                live_at: Some(base.clone()),
                owner: reply.detail(&check.owner),
                scopes: reply.detail(&check.scopes),
                expires: reply.detail(&check.expires),
                ..IssuerAnswer::new(Status::Live, format!("{host} accepts it{why}"))
            };
        }
        (Status::Unknown | Status::Expired, ..) => format!("{host} does not say{why}"),
        (Status::Dead, Some(doubt), _) if !is_proved => format!("{host} refuses it, but {doubt}"),
        (Status::Dead, _, Some(others)) if !is_proved => format!(
            "{host} refuses it, but it may be for {others}. To settle that, list the hosts that you use in your \
             configuration: verify-hosts.{} = [\"{base}\"]",
            check.issuer
        ),
        (Status::Dead, ..) => return IssuerAnswer::new(Status::Dead, format!("{host} refuses it{why}")),
    };
    IssuerAnswer::new(Status::Unknown, doubt)
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::model::Secret;
    use crate::verify::checks::BUILT_IN;
    use crate::verify::reply::tests::example;
    use crate::verify::request::Request;

    /// Plays GitHub at any host. A host's first label says what it answers.
    #[derive(Default)]
    struct PlayedHosts(Mutex<Vec<String>>);

    impl Transport for PlayedHosts {
        fn send(&self, request: &Request) -> Result<Reply, &'static str> {
            let host = host_of(&request.url);
            self.0.lock().unwrap().push(host.to_owned());
            let playing =
                |status| inquiry(&[]).check.replies.iter().find(|it| it.means == status).map(example);
            match host {
                "live" => Ok(playing(Status::Live).unwrap()),
                "refusing" => Ok(playing(Status::Dead).unwrap()),
                "limited" => Ok(Reply::new(429, vec![("Retry-After".into(), "3600".into())], b"")),
                _ => Err("the connection failed"),
            }
        }
    }

    fn inquiry(hosts: &[&str]) -> Inquiry {
        Inquiry {
            check: BUILT_IN.iter().find(|check| check.rules.contains(&"github-pat".to_owned())).unwrap(),
            key: Secret::new(b"made-up"),
            key_id: None,
            bases: hosts.iter().map(|host| format!("https://{host}").into()).collect(),
            are_own_bases: true,
            was_live_at: None,
            doubt: None,
        }
    }

    fn status(inquiry: &Inquiry) -> Status {
        ask_all(&PlayedHosts::default(), &[inquiry], &|| {})[0].status
    }

    #[test]
    fn a_refusal_is_dead_only_where_no_other_issuer_and_no_doubt_can_explain_it() {
        let plain = || Inquiry { are_own_bases: false, ..inquiry(&["refusing"]) };
        assert_eq!(status(&plain()), Status::Unknown);
        assert_eq!(status(&inquiry(&["refusing"])), Status::Dead);
        assert_eq!(
            status(&Inquiry { doubt: Some("it may be cut"), ..inquiry(&["refusing"]) }),
            Status::Unknown
        );
        for (base, expected) in [("https://refusing", Status::Dead), ("https://another", Status::Unknown)] {
            let mut once_live = plain();
            once_live.remember_live_at(&base.into());
            assert_eq!(status(&once_live), expected);
        }
    }

    #[test]
    fn of_several_hosts_one_is_enough_for_live_and_all_are_needed_for_dead() {
        assert_eq!(status(&inquiry(&["refusing", "live"])), Status::Live);
        assert_eq!(status(&inquiry(&["refusing", "down"])), Status::Unknown);
        assert_eq!(status(&inquiry(&["refusing", "refusing"])), Status::Dead);
    }

    #[test]
    fn a_key_goes_on_to_the_next_host_only_after_a_refusal() {
        for (first, asked) in [("refusing", 2), ("down", 1), ("limited", 1)] {
            let hosts = PlayedHosts::default();
            ask_all(&hosts, &[&inquiry(&[first, "live"])], &|| {});
            assert_eq!(hosts.0.lock().unwrap().len(), asked, "{first}");
        }
    }

    #[test]
    fn a_host_that_refuses_limits_or_fails_is_soon_left_alone() {
        for (host, requests) in
            [("live", 20), ("refusing", MAX_REFUSALS), ("limited", 1), ("down", MAX_FAILURES)]
        {
            let (hosts, inquiry) = (PlayedHosts::default(), inquiry(&[host]));
            let answers = ask_all(&hosts, &[&inquiry; 20], &|| {});
            assert_eq!(hosts.0.lock().unwrap().len(), requests, "{host}");
            assert!(
                answers[requests..].iter().all(|answer| !answer.was_sent && answer.status == Status::Unknown)
            );
        }
    }
}
