//! From each dataset's [`Contest`] to one answer for a whole run of detectors.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::contest::Standings;
use crate::decisions::{Certainty, Contest, Overall, Pick, Strength};
use crate::scores::Scores;
use crate::tally::Kind;
use crate::views::View;

/// A leader that misses more than this is no choice.
const WEAK_ABOVE: f64 = 0.5;

type Decided<'a> = (Standings<'a>, Contest);

impl Overall {
    /// `None` for a task that does not rank its entries within a budget.
    pub(crate) fn of(scores: &Scores, view: View) -> Option<Self> {
        let settings = &scores.settings;
        let ranking = scores.scoring().ranking.filter(|ranking| ranking.budgeted.is_some())?;
        let fields =
            scores.datasets.iter().map(|(name, data)| Standings { name, data, view, ranking, settings });
        let mut all =
            Vec::from_iter(fields.filter(|field| field.values() > 0).map(|field| (field, field.contest())));
        all.sort_by_key(|(field, _)| (field.data.kind != Kind::Real, Reverse(field.values())));

        let pick = pick(&all);
        let is_led =
            |(_, contest): &Decided| pick.as_ref().is_some_and(|pick| contest.is_led_by(&pick.entry));
        if let Some(at) = all.iter().position(is_led) {
            all[..=at].rotate_right(1);
        }
        let nearest =
            all.first().filter(|_| pick.is_none() && view != View::Supported).and_then(|(first, _)| {
                first.data.entries.keys().min_by_key(|name| first.missed(name).missed).cloned()
            });
        Some(Self {
            pick,
            nearest,
            order: order(&all),
            contests: all.into_iter().map(|(_, own)| own).collect(),
        })
    }
}

fn favourites(all: &[Decided]) -> Vec<String> {
    let mut leads: BTreeMap<&String, (usize, usize)> = BTreeMap::new();
    for (field, contest) in all {
        for leader in &contest.leaders {
            let (anywhere, on_real_data) = leads.entry(&leader.entry).or_default();
            *anywhere += 1;
            *on_real_data += usize::from(field.data.kind == Kind::Real);
        }
    }
    let most = leads.values().max().copied();
    leads.into_iter().filter(|&(_, own)| Some(own) == most).map(|(name, _)| name.clone()).collect()
}

fn pick(all: &[Decided]) -> Option<Pick> {
    let favourites = favourites(all);
    let entry = favourites.first()?.clone();
    let led = Vec::from_iter(all.iter().filter(|(_, contest)| contest.is_led_by(&entry)));
    let leads = led.iter().filter_map(|(_, contest)| contest.leader(&entry));
    let disputed = leads.filter(|lead| matches!(lead.certainty, Certainty::NamesFirst(_))).count();
    let leads_alike = |other: &String| led.iter().all(|(_, contest)| contest.is_led_by(other));
    let strength = if led[0].0.data.entries.len() == 1 {
        Strength::Alone
    } else if 2 * disputed > led.len() {
        Strength::Disputed
    } else if led.iter().all(|(field, _)| field.missed(&entry).rate() > WEAK_ABOVE) {
        Strength::Weak
    } else if !favourites.iter().all(leads_alike) {
        Strength::ByKindOfText
    } else if led.len() < all.len() {
        Strength::LeadsOnSome
    } else {
        Strength::LeadsOnAll
    };
    Some(Pick { entry, favourites, strength })
}

fn order(all: &[Decided]) -> Vec<String> {
    let merit = |name: &String| {
        let mut leads = 0;
        let mut places = Vec::new();
        for (field, contest) in all {
            let Some(row) = field.data.entries.get(name).filter(|row| !row.is_excluded()) else { continue };
            leads += usize::from(contest.is_led_by(name));
            let contenders = contest.leaders.iter().map(|leader| &leader.entry).chain(&contest.rivals);
            let ahead = contenders.filter(|other| field.missed(other).rate() < field.missed(name).rate());
            let last = field.data.entries.len();
            places.push(match row.rank.filter(|rank| rank.within_budget) {
                None => last,
                Some(rank) if field.view == View::Supported => rank.place.clamp(1, last) - 1,
                Some(_) => ahead.count(),
            });
        }
        let mean_place = (1000 * places.iter().sum::<usize>()).checked_div(places.len());
        (Reverse(leads), mean_place.unwrap_or(usize::MAX))
    };
    let mut names =
        Vec::from_iter(all.iter().take(1).flat_map(|(field, _)| field.data.entries.keys().cloned()));
    names.sort_by_cached_key(merit);
    names
}
