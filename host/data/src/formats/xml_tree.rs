//! An XML file as a flat list of elements, so that no depth of nesting can exhaust the stack.

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use quick_xml::XmlVersion;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};

use super::record::{Object, Place};

pub struct Element {
    pub name: String,
    pub attributes: Object,
    pub place: Place,
    pub parent: Option<usize>,
    /// The places of all that it holds, at any depth, among the elements.
    pub inner: Range<usize>,
    /// Of the tree's text.
    pub bytes: Range<usize>,
    /// Whether it holds more than white space outside its children.
    pub has_own_text: bool,
}

#[derive(Default)]
pub struct Tree {
    /// In the order in which they open.
    pub elements: Vec<Element>,
    /// All that is no markup.
    pub text: String,
    open: Vec<usize>,
}

impl Tree {
    pub fn parse(xml: &str, file: &Place) -> Result<Self> {
        let mut tree = Self::default();
        let mut reader = quick_xml::Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        let mut place = file.at(1);
        loop {
            let from = reader.buffer_position() as usize;
            // The parser's own message may quote the text.
            let fault =
                || anyhow!("{place}: broken XML. Check its tags, and write & and < as &amp; and &lt;");
            match reader.read_event().map_err(|_| fault())? {
                Event::Eof if tree.open.is_empty() => return Ok(tree),
                Event::Eof => return Err(fault()),
                event => tree.add(event, &place).map_err(|_| fault())?,
            }
            let read = xml.as_bytes().get(from..reader.buffer_position() as usize).unwrap_or_default();
            place.line += memchr::memchr_iter(b'\n', read).count() as u64;
        }
    }

    fn add(&mut self, event: Event, place: &Place) -> Result<()> {
        match event {
            Event::Start(tag) => self.start(&tag, place)?,
            Event::End(_) => {
                let count = self.elements.len();
                let element = &mut self.elements[self.open.pop().context("nothing is open")?];
                element.inner.end = count;
                element.bytes.end = self.text.len();
            }
            Event::Text(text) => self.add_text(&text.xml10_content()),
            Event::CData(text) => self.add_text(&text.xml10_content()),
            Event::GeneralRef(name) => match name.resolve_char_ref()? {
                Some(c) => self.add_text(&c.to_string()),
                None => self.add_text(resolve_predefined_entity(&name).context("an unknown entity")?),
            },
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, tag: &BytesStart, place: &Place) -> Result<()> {
        let mut attributes = Object::new();
        for attribute in tag.attributes() {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            attributes.insert(attribute.key.local_name().into_inner().into(), value.into());
        }
        let own = self.elements.len();
        self.elements.push(Element {
            name: tag.local_name().into_inner().into(),
            attributes,
            place: place.clone(),
            parent: self.open.last().copied(),
            inner: own + 1..own + 1,
            bytes: self.text.len()..self.text.len(),
            has_own_text: false,
        });
        self.open.push(own);
        Ok(())
    }

    fn add_text(&mut self, text: &str) {
        if let Some(&open) = self.open.last() {
            self.elements[open].has_own_text |= !text.trim().is_empty();
            self.text.push_str(text);
        }
    }

    pub fn inside(&self, element: &Element) -> &[Element] {
        &self.elements[element.inner.clone()]
    }
}
